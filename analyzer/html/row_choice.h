#pragma once

#include <limits>

#include "analyzer/table/table.h"

namespace layertrace::html {

/// How much of the tables a page holds.
struct Room {
  std::size_t rows = 2'000;  // of most tables; those that charts are drawn from get a multiple
  std::size_t letters = 2'000;
  std::size_t frames = 256;
  std::size_t listed = std::numeric_limits<std::size_t>::max();  // the user's limit, for tables that are only lists
  std::string_view sort;  // a table with this column keeps the rows that lead by it
};

/// The indices of the rows that matter most, in their order.
std::vector<std::size_t> choose_rows(const Table& table, const Room& room);

}  // namespace layertrace::html
