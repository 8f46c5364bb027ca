#pragma once

#include <functional>
#include <span>

#include "analyzer/table/table.h"

namespace layertrace::query {

/// From a number to the text or stack that it stands for.
using Lookup = std::function<Cell(std::int64_t)>;

struct StoredColumn {
  Column column;
  bool is_kept = true;  // if not, it reads as null
  Lookup lookup;        // if rows hold a number in place of the value, which is then found only when it is read
};

/// Adds the rows of one table.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  /// Each kept column of a row in turn, and then end_row.
  void add(Cell cell) { cells().push_back(std::move(cell)); }
  virtual void end_row() = 0;

 protected:
  /// Those added since it was last cleared.
  std::vector<Cell>& cells() { return cells_; }

 private:
  std::vector<Cell> cells_;
};

/// Somewhere to put tables.
class TableSink {
 public:
  virtual ~TableSink() = default;

  /// The writer lasts as long as the sink does.
  virtual RowWriter& add_table(std::string_view name, std::span<const StoredColumn> columns) = 0;
};

}  // namespace layertrace::query
