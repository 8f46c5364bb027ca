#pragma once

#include <filesystem>

namespace layertrace {

/// Where the shim and the other parts of this program are, whether it was installed or only built. It may not exist.
std::filesystem::path parts_directory();

}  // namespace layertrace
