#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "analyzer/table/table.h"

namespace layertrace::doctor {

struct Request {
  std::optional<std::string> program;
  std::filesystem::path output;
  std::string cupti;
  std::chrono::nanoseconds patience{};  // with the GPU's driver
};

/// The table `checks`. Throws Error if the program cannot be read.
Table examine(const Request& request);

}  // namespace layertrace::doctor
