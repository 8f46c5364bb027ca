#include "analyzer/export/table_writer.h"

#include <ranges>

#include "analyzer/export/text.h"
#include "analyzer/query/connection.h"
#include "analyzer/query/descriptions.h"

namespace layertrace::exports {
namespace {

void write_table(const Table& table, TableWriter& writer, const Progress& progress) {
  const auto rows = std::views::iota(std::size_t{0}, table.rows.size());
  std::vector<Field> fields;
  for (const Column& column : table.columns) {
    const auto is_real = [&](std::size_t row) {
      return std::holds_alternative<double>(table.rows.at(row, fields.size()).value());
    };
    // A mean may be in a unit of whole numbers. Its name says so even with no rows, so that all exports agree.
    Field field = field_of(column);
    if (field.type == Field::Type::kInteger &&
        (column.name.find("_per_") != std::string_view::npos || std::ranges::any_of(rows, is_real)))
      field.type = Field::Type::kReal;
    fields.push_back(field);
  }
  std::vector<std::string> texts(fields.size());
  std::vector<Value> values(fields.size());
  const TableWriter::Rows add = writer.add_table(table.name, std::move(fields));
  for (const std::size_t row : rows) {
    progress("writing tables", ratio(row, table.rows.size()).number());
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = value_of(table.rows.at(row, index), texts[index]);
    add(values);
  }
  writer.close_tables();
}

/// Not every engine has recursive queries, and a path's text does not tell its ancestors.
Table make_ancestors_table(const Table& layers) {
  Table table{"layer_ancestors",
              "Each layer, with itself and with each layer above it.",
              {{"layer", Unit::kText, "A path, as in layers."},
               {"ancestor", Unit::kText, "The same path, or one above it."},
               {"distance", Unit::kId, "0 for itself, 1 for its parent, and so on."}}};
  std::unordered_map<std::string_view, Cell> parents;
  for (const Table::Row& row : layers.all()) {
    parents[row["path"].text()] = row["parent"];
    int distance = 0;
    for (Cell above = row["path"]; !above.is_null(); above = parents.at(above.text()))
      table.rows.push_back({row["path"], above, distance++});
  }
  return table;
}

}  // namespace

Field field_of(const Column& column) {
  using enum Field::Type;
  const std::string_view type = query::type_of(column.unit);
  return {column.name,
          column.unit == Unit::kFlag ? kFlag
          : type == "TEXT"           ? kText
          : type == "REAL"           ? kReal
                                     : kInteger,
          column.unit};
}

Value value_of(const Cell& cell, std::string& text) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell.value()))
    return {false, *integer, static_cast<double>(*integer)};
  if (cell.is_null()) return {};
  if (const auto* real = std::get_if<double>(&cell.value())) return {false, 0, *real};
  if (const auto* flag = std::get_if<bool>(&cell.value())) return {false, *flag ? 1 : 0};
  if (cell.is_stack()) {
    text.clear();
    for (const Frame& frame : cell.frames()) text.append(text.empty() ? "" : "\n").append(line_of(frame));
    return {.is_null = false, .text = text};
  }
  const bool is_valid = std::ranges::all_of(cell.text(), is_plain);
  return {.is_null = false, .text = is_valid ? cell.text() : std::string_view(text = as_text(cell.text()))};
}

void write_tables(const Survey& survey, bool with_events, TableWriter& writer) {
  const Progress& progress = survey.input().progress;
  Tables described = with_events ? write_events(survey, writer) : Tables();
  const Table ancestors = make_ancestors_table(table_named(survey.report(), "layers"));
  const auto add = [&](const Table& table) {
    if (table.columns.empty()) return;  // SQL has no such thing
    write_table(table, writer, progress);
    described.push_back({table.name, table.description, table.columns});
  };
  std::ranges::for_each(survey.report(), add);
  add(ancestors);
  query::add_listings(described);
  for (const Table& table : described) {
    if (query::is_listing(table.name)) write_table(table, writer, progress);
  }
  writer.finish();
}

}  // namespace layertrace::exports
