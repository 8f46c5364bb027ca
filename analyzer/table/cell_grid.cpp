#include "analyzer/table/cell_grid.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace layertrace {
namespace {

bool are_same(const Cell& one, const Cell& other) {
  if (one.value().index() != other.value().index()) return false;
  // By their bits, since minus zero equals zero.
  if (std::holds_alternative<double>(one.value()))
    return std::bit_cast<std::int64_t>(one.number()) == std::bit_cast<std::int64_t>(other.number());
  return one.value() == other.value() || (one.is_text() && one.text() == other.text());
}

}  // namespace

Cell CellGrid::Strip::at(std::size_t row) const {
  if (types_.empty()) return first_;
  switch (types_[row]) {
    case Type::kNull: return {};
    case Type::kFlag: return words_[row] != 0;
    case Type::kInteger: return words_[row];
    case Type::kReal: return std::bit_cast<double>(words_[row]);
    default: return shared_[words_[row]];
  }
}

void CellGrid::Strip::append(const Cell& cell, std::size_t row) {
  if (row == 0) first_ = cell;
  if (types_.empty() && are_same(cell, first_)) return;
  while (types_.size() < row) store(first_);
  store(cell);
}

void CellGrid::Strip::store(const Cell& cell) {
  const auto add = [this](Type type, std::int64_t word) {
    types_.push_back(type);
    words_.push_back(word);
  };
  if (const auto* integer = std::get_if<std::int64_t>(&cell.value())) return add(Type::kInteger, *integer);
  if (const auto* real = std::get_if<double>(&cell.value()))
    return add(Type::kReal, std::bit_cast<std::int64_t>(*real));
  if (!cell.is_text() && !cell.is_stack()) return add(cell.is_null() ? Type::kNull : Type::kFlag, cell.flag() ? 1 : 0);

  // A long column's texts are a few words, such as the phases.
  constexpr std::ptrdiff_t kRecent = 8;
  const auto known = std::find_if(shared_.end() - std::min(std::ssize(shared_), kRecent), shared_.end(),
                                  [&](const Cell& other) { return are_same(cell, other); });
  add(Type::kShared, known - shared_.begin());
  if (known == shared_.end()) shared_.push_back(cell);
}

std::vector<Cell> CellGrid::operator[](std::size_t row) const {
  std::vector<Cell> cells;
  cells.reserve(columns_.size());
  for (const Strip& column : columns_) cells.push_back(column.at(row));
  return cells;
}

void CellGrid::push_back(const std::vector<Cell>& cells) {
  if (size_ == 0) columns_.resize(cells.size());
  for (std::size_t index = 0; index < columns_.size(); ++index) columns_[index].append(cells.at(index), size_);
  ++size_;
}

void CellGrid::add_column(const Cell& cell) { columns_.emplace_back().append(cell, 0); }

CellGrid CellGrid::pick(std::span<const std::size_t> rows) const {
  CellGrid picked;
  for (const std::size_t row : rows) picked.push_back((*this)[row]);
  return picked;
}

CellGrid CellGrid::first(std::size_t count) const {
  std::vector<std::size_t> rows(std::min(count, size_));
  std::iota(rows.begin(), rows.end(), 0);
  return pick(rows);
}

}  // namespace layertrace
