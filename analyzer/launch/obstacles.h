#pragma once

// What would keep a program from being recorded, told before it runs rather than by an empty capture.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace layertrace::launch {

#if defined(__aarch64__)
inline constexpr std::string_view kOwnArchitecture = "aarch64";
#else
inline constexpr std::string_view kOwnArchitecture = "x86-64";
#endif

/// How many scripts may lead to a binary, as in the kernel.
inline constexpr int kDeepestScript = 4;

inline constexpr const char* kMendLineEndings = "Save it with Unix line endings, as dos2unix does.";

struct Obstacle {
  std::string reason;  // it follows the program's name
  std::string remedy;
};

/// As a shell would find it. Empty if it is not in PATH.
std::filesystem::path find_program(const std::string& name);

/// The words after #!, or none if it is no script.
std::vector<std::string> interpreter_of(const std::filesystem::path& script);

/// Of a script whose interpreter cannot be had, for that reason.
Obstacle missing_interpreter(std::string_view interpreter, std::string_view reason);

std::optional<Obstacle> obstacle_in(const std::filesystem::path& binary);

/// Why this program, found as a shell would find it, cannot load the shim. Empty if nothing is known against it.
std::string obstacle_to_loading(const std::string& program);

/// The directory itself if it exists, or else the one in which it would be made.
std::filesystem::path nearest_existing(const std::filesystem::path& directory);

/// Why a capture cannot be written there. Empty if it can.
std::string obstacle_to_writing(const std::filesystem::path& directory);

/// The shim's rule: whether a link on the way belongs to none of this user, root and the owner of its directory.
bool leads_through_planted_link(const std::filesystem::path& directory);

}  // namespace layertrace::launch
