#include "analyzer/table/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace layertrace {
namespace {

std::size_t require_column(const Table& table, std::string_view column) {
  if (const auto index = table.find_column(column)) return *index;
  throw std::logic_error(fmt::format("table {} has no column {}", table.name, column));
}

}  // namespace

Cell Table::Row::operator[](std::string_view column) const {
  return table_->rows.at(index_, require_column(*table_, column));
}

std::string Table::Row::human(std::string_view column) const {
  const std::size_t index = require_column(*table_, column);
  const Cell cell = table_->rows.at(index_, index);
  return cell.is_null() ? "-" : humanize(cell.number(), table_->columns[index].unit);
}

std::optional<std::size_t> Table::find_column(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &Column::name);
  return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

std::vector<Table::Row> Table::all() const {
  std::vector<Row> list;
  list.reserve(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) list.emplace_back(*this, row);
  return list;
}

std::vector<Table::Row> Table::where(std::string_view column, std::string_view text) const {
  std::vector<Row> list = all();
  std::erase_if(list, [&](const Row& row) { return row[column].text() != text; });
  return list;
}

void Table::sort_by(std::string_view column) {
  const std::size_t index = require_column(*this, column);
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) {
    const Cell cell = rows.at(row, index);
    return std::tuple(cell.is_null(), !cell.flag(), -cell.number(), cell.text());
  });
  rows = rows.pick(order);
}

void Table::keep_if(const std::function<bool(const Row&)>& is_wanted) {
  std::vector<std::size_t> kept;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (is_wanted({*this, row})) kept.push_back(row);
  }
  rows = rows.pick(kept);
}

const Table& table_named(const Tables& tables, std::string_view name) {
  const auto found = std::ranges::find(tables, name, &Table::name);
  if (found == tables.end()) throw std::logic_error(fmt::format("there is no table {}", name));
  return *found;
}

}  // namespace layertrace
