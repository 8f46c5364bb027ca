#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "analyzer/render/printable.h"
#include "analyzer/table/cell.h"

namespace layertrace::exports {

constexpr bool is_plain(char letter) { return letter >= ' ' && letter <= '~'; }

/// Valid UTF-8 that no reader's terminal will obey. Unlike a replacement character, \xNN keeps different names apart.
inline std::string as_text(std::string_view raw) {
  return std::ranges::all_of(raw, is_plain) ? std::string(raw) : render::printable(raw, "\n\t");
}

/// A frame in a stack's text, which has one on each line.
inline std::string line_of(const Frame& frame) {
  std::string line = frame.describe();
  return std::ranges::all_of(line, is_plain) ? line : render::printable(line);
}

}  // namespace layertrace::exports
