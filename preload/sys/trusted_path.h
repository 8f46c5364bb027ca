#pragma once

// Anyone can plant a symbolic link in a shared directory such as /tmp, to have files made where they choose.

#include <string_view>

namespace layertrace::sys {

/// An error beyond those of errno.
constexpr int kPlantedLink = 4200;

/// Opens a path as `open` would, but refuses a link on the way unless it belongs to this user, to root, or to the owner
/// of the directory that holds it. The last part is never followed. Returns a descriptor, or minus an error.
long open_by_trusted_path(std::string_view path, int flags, unsigned mode = 0);

/// Whether that would refuse to open a file in this directory, which need not exist yet.
bool leads_through_planted_link(std::string_view directory);

}  // namespace layertrace::sys
