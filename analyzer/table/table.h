#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/table/cell_grid.h"
#include "analyzer/table/units.h"

namespace layertrace {

struct Column {
  std::string_view name;
  Unit unit;
  std::string_view description;
};

/// What analyses produce, and all that findings and renderers know.
struct Table {
  /// Reads a row's cells by name. It lasts while the table is unchanged.
  class Row {
   public:
    Row(const Table& table, std::size_t index) : table_(&table), index_(index) {}

    /// The column must exist. The view of a text lasts as long as the row.
    Cell operator[](std::string_view column) const;

    /// A numeric cell in its column's unit, for people, or "-" if it is null.
    std::string human(std::string_view column) const;

   private:
    const Table* table_;
    std::size_t index_;
  };

  std::optional<std::size_t> find_column(std::string_view column) const;
  std::vector<Row> all() const;
  std::vector<Row> where(std::string_view column, std::string_view text) const;

  /// Numbers descending, text ascending, nulls last. The column must exist.
  void sort_by(std::string_view column);

  void keep_if(const std::function<bool(const Row&)>& is_wanted);

  std::string_view name;
  std::string_view description;
  std::vector<Column> columns;
  CellGrid rows;
};

using Tables = std::vector<Table>;

/// The table must exist.
const Table& table_named(const Tables& tables, std::string_view name);

/// A column, and how to fill it from an item.
template <class Item>
struct ColumnOf {
  std::string_view name;
  Unit unit;
  std::string_view description;
  std::function<Cell(const Item&)> value;  // none for a column that no source records, which is all null
};

template <class Item, class Items>
Table make_table(std::string_view name, std::string_view description, const Items& items,
                 const std::vector<ColumnOf<Item>>& columns) {
  Table table{name, description};
  for (const ColumnOf<Item>& column : columns) table.columns.push_back({column.name, column.unit, column.description});
  std::vector<Cell> cells;
  for (const Item& item : items) {
    cells.clear();
    for (const ColumnOf<Item>& column : columns) cells.push_back(column.value ? column.value(item) : Cell());
    table.rows.push_back(cells);
  }
  return table;
}

}  // namespace layertrace
