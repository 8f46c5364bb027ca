#pragma once

// One value in each format, safe whatever it holds.

#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "analyzer/table/table.h"

namespace layertrace::render {

inline constexpr int kSchemaVersion = 1;

/// ASCII only, with U+FFFD for invalid bytes, so that it is safe on a terminal too.
std::string json_string(std::string_view text);

/// Stacks share most of their frames, so each is spelt once.
class JsonCells {
 public:
  void append(std::string& line, const Cell& cell, Unit unit);

 private:
  const std::string& spell(const Frame& frame);

  std::map<std::tuple<std::uint64_t, const void*, const void*, const void*, std::uint32_t, bool>, std::string> frames_;
};

std::string csv_field(const Cell& cell, Unit unit);

std::string markdown_text(std::string_view raw);

}  // namespace layertrace::render
