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
  const std::string clean = printable(text);
  std::string current;
  for (std::size_t start = 0, end = 0; start < clean.size(); start = end + 1) {
    end = std::min(clean.find(' ', start), clean.size());
    const std::string_view word = std::string_view(clean).substr(start, end - start);
    if (!current.empty() && indent + width_of(current) + 1 + width_of(word) > terminal_.width) {
      write(std::exchange(current, "  "), style, indent);
    } else if (start != 0) {
      current += ' ';
    }
    current += word;
  }
  write(current, style, indent);
}

void Page::grid(const Grid& grid) {
  constexpr std::size_t kSpacing = 2;
  constexpr std::size_t kNarrowest = 24;
  std::vector<Grid::Line> lines{{{}, Style::kFaint}};
  for (const Grid::Heading& heading : grid.headings) lines.front().cells.push_back(heading.text);
  lines.insert(lines.end(), grid.lines.begin(), grid.lines.end());

  std::vector<std::size_t> widths(grid.headings.size());
  for (Grid::Line& line : lines) {
    for (std::size_t index = 0; index < widths.size(); ++index) {
      line.cells[index] = printable(line.cells[index]);
      widths[index] = std::max(widths[index], width_of(line.cells[index]));
    }
  }
  if (grid.flexible_column < widths.size()) {
    std::size_t& flexible = widths[grid.flexible_column];
    const std::size_t others = std::accumulate(widths.begin(), widths.end(), widths.size() * kSpacing) - flexible;
    flexible = std::min(flexible, std::max(kNarrowest, terminal_.width - std::min(others, terminal_.width)));
  }

  for (const Grid::Line& line : lines) {
    std::string text;
    for (std::size_t index = 0; index < widths.size(); ++index) {
      const std::string cell = fit(line.cells[index], widths[index]);
      const std::string padding(widths[index] - std::min(widths[index], width_of(cell)), ' ');
      text += (grid.headings[index].is_numeric ? padding + cell : cell + padding).append(kSpacing, ' ');
    }
    write(text.substr(0, text.find_last_not_of(' ') + 1), line.style, kSpacing);
  }
}

void Page::more(std::size_t total, std::size_t shown, std::string_view noun, std::string_view how) {
  if (total <= shown) return;
  paragraph(fmt::format("And {}; {}.", counted(static_cast<double>(total - shown), fmt::format("more {}", noun)), how),
            Style::kFaint);
}

std::string Page::bar(double fraction) const {
  constexpr double kLength = 20;
  std::string bar;
  for (long index = 0; index < std::lround(std::clamp(fraction, 0.0, 1.0) * kLength); ++index)
    bar += terminal_.unicode ? "\u25A0" : "#";
  return bar;
}

}  // namespace layertrace::render
