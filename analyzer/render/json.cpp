#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/fields.h"
#include "analyzer/render/formats.h"

namespace layertrace::render {

std::string json_string(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(1, '"').append(text).append(1, '"');
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void JsonCells::append(std::string& line, const Cell& cell, Unit unit) {
  if (cell.is_null()) {
    line += "null";
  } else if (unit == Unit::kText) {
    line += json_string(cell.text());
  } else if (unit == Unit::kStack) {
    const char* separator = "";
    line += '[';
    for (const Frame& frame : cell.frames()) line.append(std::exchange(separator, ", ")).append(spell(frame));
    line += ']';
  } else {
    line += exact_text(cell);
  }
}

const std::string& JsonCells::spell(const Frame& frame) {
  constexpr std::size_t kMostKept = 1U << 16U;
  if (frames_.size() == kMostKept) frames_.clear();
  std::string& text =
      frames_[{frame.offset, frame.module.data(), frame.function.data(), frame.file.data(), frame.line, frame.inlined}];
  if (text.empty()) text = json_string(frame.describe());
  return text;
}

// Written a row at a time, one to a line: a document of every stack may not fit in memory.
void write_json(std::ostream& out, Selection tables, std::size_t top) {
  out << "{\n  \"schema_version\": " << kSchemaVersion;
  JsonCells cells;
  std::string line;
  for (const Table* table : tables) {
    out << ",\n  \"" << table->name << "\": [";
    const char* separator = "\n";
    for (const std::vector<Cell>& row : first_rows(*table, top)) {
      line.assign(std::exchange(separator, ",\n")).append("    {");
      for (std::size_t index = 0; index < row.size(); ++index) {
        line.append(index == 0 ? "\"" : ", \"").append(table->columns[index].name).append("\": ");
        cells.append(line, row[index], table->columns[index].unit);
      }
      out << line << '}';
    }
    out << (table->rows.empty() ? "]" : "\n  ]");
  }
  out << "\n}\n";
}

}  // namespace layertrace::render
