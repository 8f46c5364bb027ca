#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analyzer/table/cell.h"

namespace layertrace {

/// A table's cells, kept by column. A long run has millions of steps, and most columns of their tables never change:
/// such a column takes no room, and any other takes nine bytes a row.
class CellGrid {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// The view of a text lasts as long as the grid.
  Cell at(std::size_t row, std::size_t column) const { return columns_[column].at(row); }
  std::vector<Cell> operator[](std::size_t row) const;

  /// Every row has the same number of cells.
  void push_back(const std::vector<Cell>& cells);

  /// Gives each row one more cell.
  void add_column(const Cell& cell);

  /// Just these rows, in this order.
  CellGrid pick(std::span<const std::size_t> rows) const;
  CellGrid first(std::size_t count) const;

 private:
  class Strip {
   public:
    Cell at(std::size_t row) const;
    void append(const Cell& cell, std::size_t row);

   private:
    enum class Type : std::uint8_t { kNull, kFlag, kInteger, kReal, kShared };

    void store(const Cell& cell);

    Cell first_;  // every row's, while `types_` is empty
    std::vector<Type> types_;
    std::vector<std::int64_t> words_;  // a number's bits, or a place in `shared_`
    std::vector<Cell> shared_;
  };

  std::vector<Strip> columns_;
  std::size_t size_ = 0;
};

}  // namespace layertrace
