#pragma once

namespace layertrace::cli {

/// Returns the exit status: 0 when done, 2 for bad usage or unreadable input.
int run(int argc, char** argv);

}  // namespace layertrace::cli
