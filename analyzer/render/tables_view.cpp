#include "analyzer/render/tables_view.h"

#include <fmt/format.h>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/views.h"

namespace layertrace::render {

void show_as_records(Page& page, const Grid& grid) {
  for (const Grid::Line& line : grid.lines) {
    if (&line != &grid.lines.front()) page.gap();
    for (std::size_t index = 0; index < line.cells.size(); ++index) {
      page.paragraph(fmt::format("{:20}{}", grid.headings[index].text + ' ', line.cells[index]));
    }
  }
}

void show_tables(Page& page, Selection tables, std::size_t top) {
  for (const Table* table : tables) {
    page.heading(table->name);
    const std::vector<std::size_t> columns = recorded_columns(*table);
    Grid grid{.flexible_column = columns.size()};
    for (const std::size_t index : columns)
      grid.headings.push_back({std::string(table->columns[index].name), is_numeric(table->columns[index].unit)});
    for (const std::vector<Cell>& row : first_rows(*table, top)) {
      std::vector<std::string>& cells = grid.lines.emplace_back().cells;
      for (const std::size_t index : columns) cells.push_back(human_text(row[index], table->columns[index].unit));
    }
    if (table->rows.empty()) {
      page.paragraph("No rows.");
    } else if (page.is_too_wide(grid)) {
      show_as_records(page, grid);
    } else {
      page.grid(grid);
    }
    page.more(table->rows.size(), top, "row", "raise --top");
  }
}

void show_columns(Page& page, Selection tables) {
  for (const Table* table : tables) {
    page.heading(table->name);
    page.paragraph(table->description, Style::kFaint);
    std::size_t width = 20;
    for (const Column& column : table->columns) width = std::max(width, column.name.size());
    for (const Column& column : table->columns)
      page.paragraph(fmt::format("{:{}}  {:12}{}", column.name, width, name_of(column.unit), column.description));
  }
}

}  // namespace layertrace::render
