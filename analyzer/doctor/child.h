#pragma once

// Runs a program that may hang or crash, and neither does this one.

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace layertrace::doctor {

/// Changes to this process's environment. An empty value unsets.
using Variables = std::map<std::string, std::string>;

inline constexpr std::chrono::seconds kUsualPatience{60};

struct Ending {
  std::string failure;  // such as "died of SIGSEGV"; empty if it gave status 0
  std::optional<int> signal;
  std::vector<std::string> output;  // by lines
  std::vector<std::string> errors;
};

Ending run_child(const std::vector<std::string>& command, const Variables& variables,
                 std::chrono::nanoseconds patience = kUsualPatience);

}  // namespace layertrace::doctor
