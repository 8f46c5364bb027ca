#pragma once

// What views ask of some rows of a table. A null counts as zero.

#include <algorithm>
#include <span>

#include "analyzer/table/table.h"

namespace layertrace::render {

using Rows = std::vector<Table::Row>;

inline std::span<const Table::Row> first(const Rows& rows, std::size_t count) {
  return std::span(rows).first(std::min(rows.size(), count));
}

double sum_of(std::span<const Table::Row> rows, std::string_view column);
bool any_known(std::span<const Table::Row> rows, std::string_view column);

/// The row with the most in a column, if any has a figure there.
std::optional<Table::Row> highest(const Rows& rows, std::string_view column);

/// Rows that tie keep their order.
void sort_descending(Rows& rows, std::string_view column);

}  // namespace layertrace::render
