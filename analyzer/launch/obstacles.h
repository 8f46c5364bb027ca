#pragma once

// What would keep a program from being recorded, told before it runs rather than by an empty capture.

#include <filesystem>
#include <string>

namespace layertrace::launch {

/// Why this program, found as a shell would find it, cannot load the shim. Empty if nothing is known against it.
std::string obstacle_to_loading(const std::string& program);

/// The shim's rule: whether a link on the way belongs to none of this user, root and the owner of its directory.
bool leads_through_planted_link(const std::filesystem::path& directory);

}  // namespace layertrace::launch
