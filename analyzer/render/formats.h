#pragma once

// Formats that show tables as they are. Each takes at most `top` rows of a table.

#include <cstddef>
#include <ostream>
#include <ranges>
#include <span>

#include "analyzer/table/table.h"

namespace layertrace::render {

using Selection = std::span<const Table* const>;

void write_json(std::ostream& out, Selection tables, std::size_t top);

/// One table is plain CSV. Of several, each begins with a line "# NAME" and ends with an empty one.
void write_csv(std::ostream& out, Selection tables, std::size_t top);

void write_markdown(std::ostream& out, Selection tables, std::size_t top);

inline auto first_rows(const Table& table, std::size_t top) {
  return std::views::iota(std::size_t{0}, std::min(table.rows.size(), top)) |
         std::views::transform([&table](std::size_t row) { return table.rows[row]; });
}

}  // namespace layertrace::render
