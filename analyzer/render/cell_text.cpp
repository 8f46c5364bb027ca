#include "analyzer/render/cell_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace layertrace::render {

std::string exact_text(const Cell& cell) {
  return std::visit(
      [&]<class Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return "";
        } else if constexpr (std::is_same_v<Value, Cell::SharedText>) {
          return *value;
        } else if constexpr (std::is_same_v<Value, Cell::SharedStack>) {
          std::string text;
          for (const Frame& frame : cell.frames()) text += (text.empty() ? "" : "\n") + frame.describe();
          return text;
        } else {
          return fmt::format("{}", value);
        }
      },
      cell.value());
}

std::string human_text(const Cell& cell, Unit unit) {
  if (cell.is_null()) return "-";
  if (is_numeric(unit)) return humanize(cell.number(), unit);
  if (unit == Unit::kFlag) return cell.flag() ? "yes" : "no";
  if (unit != Unit::kStack) return std::string(cell.text());
  constexpr std::size_t kFrames = 3;
  const std::vector<Frame> frames = cell.frames();
  const std::size_t first = first_own_frame(frames);
  std::string text;
  for (std::size_t index = first; index < std::min(frames.size(), first + kFrames); ++index) {
    text += (text.empty() ? "" : " < ") + frames[index].describe_briefly();
  }
  return text;
}

std::vector<std::size_t> recorded_columns(const Table& table) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    std::size_t row = 0;
    while (row < table.rows.size() && table.rows.at(row, index).is_null()) ++row;
    if (row < table.rows.size()) indices.push_back(index);
  }
  return indices;
}

}  // namespace layertrace::render
