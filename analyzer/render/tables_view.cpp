#include <fmt/format.h>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/views.h"

namespace layertrace::render {

void show_tables(Page& page, Selection tables, std::size_t top) {
  for (const Table* table : tables) {
    page.heading(table->name);
    if (table->rows.empty()) {
      page.paragraph("No rows.");
      continue;
    }
    const std::vector<std::size_t> columns = recorded_columns(*table);
    Grid grid{.flexible_column = columns.size()};
    for (const std::size_t index : columns)
      grid.headings.push_back({std::string(table->columns[index].name), is_numeric(table->columns[index].unit)});
    for (const std::vector<Cell>& row : first_rows(*table, top)) {
      std::vector<std::string>& cells = grid.lines.emplace_back().cells;
      for (const std::size_t index : columns) cells.push_back(human_text(row[index], table->columns[index].unit));
    }
    page.grid(grid);
    page.more(table->rows.size(), top, "row", "raise --top");
  }
}

void show_columns(Page& page, Selection tables) {
  for (const Table* table : tables) {
    page.heading(fmt::format("{}: {}", table->name, table->description));
    Grid grid{.headings = {{"column"}, {"unit"}, {"meaning"}}, .flexible_column = 3};
    for (const Column& column : table->columns) {
      grid.lines.push_back(
          {{std::string(column.name), std::string(name_of(column.unit)), std::string(column.description)}});
    }
    page.grid(grid);
  }
}

}  // namespace layertrace::render
