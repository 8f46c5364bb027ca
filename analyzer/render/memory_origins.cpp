// Says in part of a line where blocks came from.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/memory_parts.h"
#include "analyzer/render/printable.h"

namespace layertrace::render {
namespace {

/// Without its parameters or its result's type.
std::string function_of(const Frame& frame) {
  std::string name = Frame{frame.function}.describe_briefly();
  name.erase(std::min(name.rfind(" ("), name.size()));
  return name.find("operator") == std::string::npos ? name.substr(name.rfind(' ') + 1) : name;
}

std::string label_of(const Frame& frame) {
  if (frame.function.empty()) return frame.describe_briefly();
  if (frame.line == 0) return fmt::format("{} ({})", function_of(frame), frame.module);
  return fmt::format("{} at {}:{}", function_of(frame), frame.file.substr(frame.file.rfind('/') + 1), frame.line);
}

/// Whether a frame only passes a request for memory on, and so says nothing of what it is for.
bool is_allocators(const Frame& frame) {
  const std::string name = function_of(frame);
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return has("alloc") || has("Alloc") || has("::empty") || has("c10::");
}

Origin origin_of(const Table::Row& row) {
  const std::vector<Frame> frames = row["stack"].frames();
  const bool is_tensor = frames.empty() || row["space"].text() == "tensor";
  if (is_tensor && !row["layer"].is_null()) return {{std::string(row["layer"].text())}, true};
  if (frames.empty()) return {{"(unknown)"}};
  const auto own = frames.begin() + static_cast<std::ptrdiff_t>(first_own_frame(frames));
  auto frame = std::find_if_not(own, frames.end(), is_allocators);
  if (frame == frames.end() || frame->function.empty()) frame = own;
  Origin origin{{label_of(*frame)}};
  // Of a stripped module's callers, the first with a name says the most.
  auto caller = std::find_if(std::next(frame), frames.end(), [](const Frame& each) {
    return !each.function.empty() && !each.module.starts_with("libc.so");
  });
  if (caller == frames.end()) caller = std::next(frame);
  if (caller != frames.end()) origin.parts.push_back(label_of(*caller));
  return origin;
}

std::string fitted(const Origin& origin, std::size_t width) {
  std::string text = origin.parts.front();
  if (origin.is_layer) {
    // The last parts of a long path are an operator's own helpers, and the first are the same in every row.
    const auto is_helper = [&](std::size_t slash) { return text.rfind("::", slash) != std::string::npos; };
    while (width_of(text) > width && text.find('/') != std::string::npos && is_helper(text.rfind('/')))
      text.erase(text.rfind('/'));
    for (std::size_t slash = 0; width_of(text) > width && (slash = text.find('/', 4)) != std::string::npos;)
      text.replace(0, slash, "...");
    return text;
  }
  const std::string with_caller = text + " < " + origin.parts.back();
  return origin.parts.size() > 1 && width_of(with_caller) <= width ? with_caller : text;
}

}  // namespace

std::vector<Origin> origins_of(const Rows& rows, std::string_view column) {
  std::vector<Origin> origins;
  for (const Table::Row& row : rows) {
    Origin origin = origin_of(row);
    const auto known = std::ranges::find_if(origins, [&](const Origin& other) {
      return other.parts == origin.parts && other.rows.front()["space"].text() == row["space"].text();
    });
    (known != origins.end() ? *known : origins.emplace_back(std::move(origin))).rows.push_back(row);
  }
  std::ranges::stable_sort(origins, std::greater(), [&](const Origin& origin) { return origin.sum(column); });
  return origins;
}

void show_with_origins(Page& page, Grid grid, const std::vector<Origin>& origins) {
  constexpr std::size_t kSpacing = 2;
  std::size_t used = kSpacing;
  for (std::size_t column = 0; column < grid.headings.size(); ++column) {
    std::size_t widest = grid.headings[column].text.size();
    for (const Grid::Line& line : grid.lines) widest = std::max(widest, line.cells[column].size());
    used += widest + kSpacing;
  }
  const std::size_t room = page.width() - std::min(used, page.width());
  for (std::size_t index = 0; index < grid.lines.size(); ++index)
    grid.lines[index].cells.push_back(index < origins.size() ? fitted(origins[index], room) : "all others");
  grid.flexible_column = grid.headings.size();
  grid.headings.push_back({"from"});
  page.grid(grid);
}

}  // namespace layertrace::render
