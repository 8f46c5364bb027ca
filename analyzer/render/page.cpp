#include "analyzer/render/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyzer/render/printable.h"
#include "analyzer/table/units.h"

namespace layertrace::render {
namespace {

constexpr std::size_t kSpacing = 2;

/// The headings first.
std::vector<Grid::Line> printable_lines(const Grid& grid) {
  std::vector<Grid::Line> lines{{{}, Style::kFaint}};
  for (const Grid::Heading& heading : grid.headings) lines.front().cells.push_back(heading.text);
  lines.insert(lines.end(), grid.lines.begin(), grid.lines.end());
  for (Grid::Line& line : lines) {
    for (std::string& cell : line.cells) cell = printable(cell);
  }
  return lines;
}

std::vector<std::size_t> widths_of(const std::vector<Grid::Line>& lines) {
  std::vector<std::size_t> widths(lines.front().cells.size());
  for (const Grid::Line& line : lines) {
    for (std::size_t index = 0; index < widths.size(); ++index)
      widths[index] = std::max(widths[index], width_of(line.cells[index]));
  }
  return widths;
}

std::size_t total_width(const std::vector<std::size_t>& widths) {
  return std::accumulate(widths.begin(), widths.end(), widths.size() * kSpacing);
}

}  // namespace

void Page::write(std::string_view clean, Style style, std::size_t indent) {
  constexpr std::array kCodes{"", "\x1b[1m", "\x1b[2m", "\x1b[33m", "\x1b[31m"};
  const bool styled = terminal_.colour && style != Style::kPlain;
  out_ << std::string(indent, ' ') << (styled ? kCodes[static_cast<std::size_t>(style)] : "") << clean
       << (styled ? "\x1b[0m\n" : "\n");
  started_ = true;
}

void Page::heading(std::string_view text) {
  if (started_) gap();
  line(text, Style::kStrong, 0);
}

void Page::line(std::string_view text, Style style, std::size_t indent) {
  write(fit(printable(text), terminal_.width - indent), style, indent);
}

void Page::paragraph(std::string_view text, Style style, std::size_t indent) {
  constexpr std::size_t kLongestWord = 240;  // enough for a path that the user may want to copy
  const std::string clean = printable(text);
  std::string current;
  for (std::size_t start = 0, end = 0; start < clean.size(); start = end + 1) {
    end = std::min(clean.find(' ', start), clean.size());
    const std::string word = fit(std::string_view(clean).substr(start, end - start), kLongestWord);
    if (!current.empty() && indent + width_of(current) + 1 + width_of(word) > terminal_.width) {
      write(std::exchange(current, "  "), style, indent);
    } else if (start != 0) {
      current += ' ';
    }
    current += word;
  }
  write(current, style, indent);
}

bool Page::is_too_wide(const Grid& grid) const {
  const std::vector<std::size_t> widths = widths_of(printable_lines(grid));
  return terminal_.is_screen && total_width(widths) > terminal_.width;
}

void Page::grid(const Grid& grid) {
  constexpr std::size_t kNarrowest = 16;
  constexpr std::size_t kShortestBar = 6;
  constexpr std::size_t kLongestBar = 20;
  const std::vector<Grid::Line> lines = printable_lines(grid);
  std::vector<std::size_t> widths = widths_of(lines);
  const auto room_beside = [&](std::size_t used) { return terminal_.width - std::min(used, terminal_.width); };
  if (grid.flexible_column < widths.size()) {
    std::size_t& flexible = widths[grid.flexible_column];
    flexible = std::min(flexible, std::max(kNarrowest, room_beside(total_width(widths) - flexible)));
  }
  const std::size_t bar_length =
      grid.bar_heading.empty() ? 0 : std::min(kLongestBar, room_beside(total_width(widths) + kSpacing));

  for (const Grid::Line& line : lines) {
    std::string text;
    for (std::size_t index = 0; index < widths.size(); ++index) {
      const std::string cell = fit(line.cells[index], widths[index]);
      const std::string padding(widths[index] - std::min(widths[index], width_of(cell)), ' ');
      text += (grid.headings[index].is_numeric ? padding + cell : cell + padding).append(kSpacing, ' ');
    }
    if (bar_length >= kShortestBar) text += &line == &lines.front() ? grid.bar_heading : bar(line.bar, bar_length);
    write(text.substr(0, text.find_last_not_of(' ') + 1), line.style, kSpacing);
  }
}

void Page::more(std::size_t total, std::size_t shown, std::string_view noun, std::string_view how) {
  if (total <= shown) return;
  paragraph(fmt::format("And {}; {}.", counted(static_cast<double>(total - shown), fmt::format("more {}", noun)), how),
            Style::kFaint);
}

std::string Page::bar(double fraction, std::size_t length) const {
  std::string bar;
  for (long index = 0; index < std::lround(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(length)); ++index)
    bar += terminal_.unicode ? "\u25A0" : "#";
  return bar;
}

}  // namespace layertrace::render
