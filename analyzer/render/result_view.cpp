#include "analyzer/render/result_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/fields.h"
#include "analyzer/render/printable.h"
#include "analyzer/render/tables_view.h"

namespace layertrace::render {
namespace {

using Row = std::vector<Cell>;

constexpr std::string_view kMore = "There are more rows; raise --top, or give a LIMIT.";

/// The unit under which the cell is written as it is.
Unit plain_unit(const Cell& cell) {
  if (cell.is_text()) return Unit::kText;
  if (cell.is_stack()) return Unit::kStack;
  return std::holds_alternative<bool>(cell.value()) ? Unit::kFlag : Unit::kId;
}

/// Three digits would not tell one event's time from the next's.
bool is_instant(const Column& column) {
  constexpr std::array kInstants{"start_ns", "end_ns", "time_ns", "launched_ns", "allocated_ns"};
  std::string_view name = column.name.substr(column.name.find_last_of("(.") + 1);
  if (name.ends_with(')')) name.remove_suffix(1);
  return column.unit == Unit::kNanos && std::ranges::find(kInstants, name) != kInstants.end();
}

std::string readable(const Cell& cell, const Column& column) {
  if (cell.is_null() || plain_unit(cell) != Unit::kId) return human_text(cell, plain_unit(cell));
  const double number = cell.number();
  const bool is_integer = std::holds_alternative<std::int64_t>(cell.value());
  if (!std::isfinite(number)) return exact_text(cell);
  if (is_instant(column)) return fmt::format("{:.3f} ms", number / 1e6);
  const bool is_exact_count = column.unit == Unit::kCount && number == std::round(number) && std::abs(number) < 0x1p53;
  if (column.unit > Unit::kCount || is_exact_count) return humanize(number, column.unit);
  if (is_integer) return exact_text(cell);
  return std::abs(number) >= 1e5 && std::abs(number) < 1e15 ? fmt::format("{:.0f}", number)
                                                            : fmt::format("{:.6g}", number);
}

void write_json_rows(std::ostream& out, const Result& result, std::size_t top) {
  std::vector<std::string> keys;
  for (const Column& column : result.columns) keys.push_back(json_string(column.name) + ": ");
  out << "{\n  \"schema_version\": " << kSchemaVersion << ",\n  \"query\": [";
  JsonCells cells;
  std::string line;
  Row row;
  std::size_t count = 0;
  for (; count < top && out && result.next(row); ++count) {
    line = count == 0 ? "\n    {" : ",\n    {";
    for (std::size_t index = 0; index < row.size(); ++index) {
      line.append(index == 0 ? "" : ", ").append(keys[index]);
      if (std::isinf(row[index].number())) {
        line += row[index].number() < 0 ? "-1e999" : "1e999";  // JSON has no word for it
      } else {
        cells.append(line, row[index], plain_unit(row[index]));
      }
    }
    out << line << '}';
  }
  out << (count == 0 ? "]" : "\n  ]") << "\n}\n";
}

void write_csv_rows(std::ostream& out, const Result& result, std::size_t top) {
  const auto write = [&](const Row& cells) {
    // Readers skip a blank line.
    if (cells.size() == 1 && (cells[0].is_null() || (plain_unit(cells[0]) == Unit::kText && cells[0].text().empty())))
      out << "\"\"";
    for (const Cell& cell : cells) out << csv_field(cell, plain_unit(cell)) << (&cell == &cells.back() ? '\n' : ',');
  };
  Row row;
  for (const Column& column : result.columns) row.emplace_back(std::string(column.name));
  write(row);
  for (std::size_t count = 0; count < top && out && result.next(row); ++count) write(row);
}

Grid grid_of(const Result& result, std::size_t top) {
  Grid grid{.flexible_column = result.columns.size()};
  for (const Column& column : result.columns)
    grid.headings.push_back({std::string(column.name), is_numeric(column.unit)});
  for (Row row; grid.lines.size() < top && result.next(row);) {
    std::vector<std::string>& cells = grid.lines.emplace_back().cells;
    for (std::size_t index = 0; index < row.size(); ++index) {
      cells.push_back(readable(row[index], result.columns[index]));
      if (!row[index].is_null() && plain_unit(row[index]) == Unit::kId) grid.headings[index].is_numeric = true;
    }
  }
  return grid;
}

void write_markdown_grid(std::ostream& out, const Grid& grid) {
  for (const Grid::Heading& heading : grid.headings) out << "| " << markdown_text(heading.text) << ' ';
  out << "|\n";
  for (const Grid::Heading& heading : grid.headings) out << (heading.is_numeric ? "| ---: " : "| --- ");
  out << "|\n";
  for (const Grid::Line& line : grid.lines) {
    for (const std::string& cell : line.cells) out << "| " << markdown_text(cell) << ' ';
    out << "|\n";
  }
}

/// On a screen, the widest column is cut if enough of it is left. A kernel's name alone can fill several lines.
void show_grid(Page& page, Grid grid) {
  constexpr std::size_t kEnough = 40;
  if (!page.is_too_wide(grid)) return page.grid(grid);
  std::vector<std::size_t> widths;
  std::size_t total = 0;
  for (std::size_t index = 0; index < grid.headings.size(); ++index) {
    std::size_t& width = widths.emplace_back(width_of(printable(grid.headings[index].text)));
    for (const Grid::Line& line : grid.lines) width = std::max(width, width_of(printable(line.cells[index])));
    total += width + 2;
  }
  const auto widest = std::ranges::max_element(widths);
  if (total - *widest + kEnough > page.width()) return show_as_records(page, grid);
  grid.flexible_column = widest - widths.begin();
  page.grid(grid);
}

}  // namespace

void write_result(std::ostream& out, Page& page, const Result& result, std::string_view format, std::size_t top) {
  if (format == "json") return write_json_rows(out, result, top);
  if (format == "csv") return write_csv_rows(out, result, top);
  const Grid grid = grid_of(result, top);
  Row beyond;
  const bool has_more = grid.lines.size() == top && result.next(beyond);
  if (format == "markdown") {
    write_markdown_grid(out, grid);
    if (has_more) out << '\n' << kMore << '\n';
  } else if (grid.lines.empty()) {
    page.paragraph("No rows.");
  } else {
    show_grid(page, grid);
    if (has_more) page.paragraph(kMore, Style::kFaint);
  }
}

}  // namespace layertrace::render
