#include "analyzer/html/page_data.h"

#include <fmt/ranges.h>

#include <cmath>
#include <iterator>
#include <map>
#include <unordered_map>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/fields.h"
#include "analyzer/render/kernel_name.h"
#include "analyzer/render/printable.h"

namespace layertrace::html {
namespace {

class DataWriter {
 public:
  explicit DataWriter(const Room& room) : room_(room) {}

  void add(const Table& table) {
    const std::vector<std::size_t> rows = choose_rows(table, room_);
    std::vector<std::string> columns;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      const Column& column = table.columns[index];
      const auto add_column = [&](const Column& heading, const auto& value_of) {
        std::vector<std::string> values;
        values.reserve(rows.size());
        for (const std::size_t row : rows) {
          const Cell cell = table.rows.at(row, index);
          values.push_back(cell.is_null() ? "null" : value_of(cell));
        }
        columns.push_back(fmt::format(R"({{"name":"{}","unit":"{}","description":{},"values":[{}]}})", heading.name,
                                      name_of(heading.unit), render::json_string(heading.description),
                                      fmt::join(values, ",")));
      };
      add_column(column, [&](const Cell& cell) { return value(cell, column.unit); });
      if (column.name == "name" && (table.name.ends_with("kernels") || table.name == "timeline_spans")) {
        add_column({"short_name", Unit::kText, "A kernel's name, without namespaces and parameters."},
                   [&](const Cell& cell) { return fmt::to_string(text(render::short_kernel_name(cell.text()))); });
      }
    }
    tables_.push_back(fmt::format(R"({{"name":"{}","description":{},"total":{},"columns":[{}]}})", table.name,
                                  render::json_string(table.description), table.rows.size(), fmt::join(columns, ",")));
  }

  std::string finish() const {
    return fmt::format(R"({{"texts":[{}],"frames":[{}],"tables":[{}]}})", fmt::join(texts_, ","),
                       fmt::join(frames_, ","), fmt::join(tables_, ","));
  }

 private:
  std::string value(const Cell& cell, Unit unit) {
    if (unit == Unit::kText) return fmt::to_string(text(cell.text()));
    if (unit == Unit::kStack) return stack(cell.frames());
    const auto* number = std::get_if<double>(&cell.value());
    if (number == nullptr) return render::exact_text(cell);
    return std::isfinite(*number) ? fmt::format("{:.7g}", *number) : "null";
  }

  /// Paths are keys too, so two that are cut alike must still differ.
  std::size_t text(std::string_view raw) {
    const auto [entry, is_new] = text_indices_.try_emplace(std::string(raw), texts_.size());
    if (!is_new) return entry->second;
    const std::string whole = render::printable(raw);
    const std::string cut = whole.size() <= room_.letters ? whole : render::fit(whole, room_.letters);
    texts_.push_back(render::json_string(cut == whole ? whole : fmt::format("{} [{}]", cut, entry->second)));
    return entry->second;
  }

  /// The index of the program's own innermost frame, the number of outer frames left out, and the rest.
  std::string stack(const std::vector<Frame>& frames) {
    const std::size_t kept = std::min(frames.size(), room_.frames);
    std::vector<std::size_t> numbers{std::min(first_own_frame(frames), kept - (kept == 0 ? 0 : 1)),
                                     frames.size() - kept};
    for (const Frame& frame : std::span(frames).first(kept)) {
      const auto [entry, is_new] =
          frame_indices_.try_emplace({frame.module, frame.offset, frame.function, frame.line}, frames_.size());
      if (is_new) {
        const std::string brief = frame.describe_briefly();
        Frame bare{.function = frame.function, .module = frame.module, .offset = frame.offset};
        std::string function = bare.describe_briefly();
        if (!frame.function.empty()) function.erase(function.rfind(fmt::format(" ({}+", frame.module)));
        frames_.push_back(
            fmt::format("[{},{},{},{}]", text(function), text(brief), text(frame.module), is_interpreter(frame)));
      }
      numbers.push_back(entry->second);
    }
    return fmt::format("[{}]", fmt::join(numbers, ","));
  }

  Room room_;
  std::vector<std::string> texts_;
  std::vector<std::string> frames_;
  std::vector<std::string> tables_;
  std::unordered_map<std::string, std::size_t> text_indices_;
  std::map<std::tuple<std::string_view, std::uint64_t, std::string_view, std::uint32_t>, std::size_t> frame_indices_;
};

}  // namespace

std::string make_page_data(std::span<const Table* const> tables, const Room& room) {
  DataWriter writer(room);
  for (const Table* table : tables) writer.add(*table);
  return writer.finish();
}

}  // namespace layertrace::html
