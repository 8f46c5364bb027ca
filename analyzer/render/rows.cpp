#include "analyzer/render/rows.h"

namespace layertrace::render {

double sum_of(std::span<const Table::Row> rows, std::string_view column) {
  double sum = 0;
  for (const Table::Row& row : rows) sum += row[column].number();
  return sum;
}

bool any_known(std::span<const Table::Row> rows, std::string_view column) {
  return std::ranges::any_of(rows, [&](const Table::Row& row) { return !row[column].is_null(); });
}

std::optional<Table::Row> highest(const Rows& rows, std::string_view column) {
  const auto row = std::ranges::max_element(rows, {}, [&](const Table::Row& each) { return each[column].number(); });
  return row == rows.end() || (*row)[column].is_null() ? std::nullopt : std::optional(*row);
}

void sort_descending(Rows& rows, std::string_view column) {
  std::ranges::stable_sort(rows, std::greater(), [&](const Table::Row& row) { return row[column].number(); });
}

}  // namespace layertrace::render
