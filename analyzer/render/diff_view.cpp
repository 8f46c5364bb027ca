#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/kernel_name.h"
#include "analyzer/render/printable.h"
#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;
using Label = std::function<std::string(const Row&)>;

Style style_of(std::string_view verdict) {
  if (verdict == "worse" || verdict == "added") return Style::kWarning;
  return verdict == "better" || verdict == "removed" ? Style::kStrong : Style::kPlain;
}

/// Nothing falls by over 100%, so a gain or loss far beyond that is a rise, which reads better as a factor.
std::string signed_share(const Cell& cell) {
  constexpr double kTenfold = 9;
  if (cell.is_null()) return "-";
  const double size = std::abs(cell.number());
  if (size >= kTenfold) return humanize(1 + size, Unit::kRatio) + "x";
  return size < 0.0005 ? "0.0%" : fmt::format("{:+.1f}%", cell.number() * 100);
}

Unit unit_named(std::string_view name) {
  for (const Unit unit : {Unit::kNanos, Unit::kBytes, Unit::kBytesPerSecond, Unit::kPerSecond}) {
    if (name == name_of(unit)) return unit;
  }
  return Unit::kCount;
}

/// `ending` is that of the columns base and new: _ns, _bytes, or none where each row names its unit.
std::string value_of(const Row& row, std::string_view side, std::string_view ending) {
  if (!ending.empty() || row[side].is_null()) return row.human(fmt::format("{}{}", side, ending));
  return humanize(row[side].number(), unit_named(row["unit"].text()));
}

/// A path's end says more than its start.
std::string keeping_end(std::string_view path, std::size_t width) {
  if (path.size() <= width) return std::string(path);
  const std::size_t slash = path.find('/', path.size() - width + 3);
  return slash == std::string_view::npos ? std::string(path) : fmt::format("...{}", path.substr(slash));
}

struct Section {
  const char* title;
  const char* noun;
  const char* ending;
  Label label;
  bool has_net = false;
};

void show_section(Page& page, const Section& section, const Rows& rows, std::size_t top) {
  if (rows.empty()) return;
  const auto shown = first(rows, top);
  const bool has_noise = std::ranges::any_of(shown, [](const Row& row) { return !row["noise"].is_null(); });
  const bool has_net = section.has_net && has_noise;
  Grid grid{{{section.noun}, {"base", true}, {"new", true}, {"gain", true}}};
  if (has_net) grid.headings.push_back({"net gain", true});
  if (has_noise) grid.headings.push_back({"noise", true});
  grid.headings.push_back({"verdict"});
  for (const Row& row : shown) {
    std::vector<std::string> cells{section.label(row), value_of(row, "base", section.ending),
                                   value_of(row, "new", section.ending), signed_share(row["gain"])};
    if (has_net) cells.push_back(signed_share(null_unless(!row["net_change"].is_null(), -row["net_change"].number())));
    if (has_noise) cells.push_back(row["noise"].number() > 1 ? ">100%" : row.human("noise"));
    cells.emplace_back(row["verdict"].text());
    grid.lines.push_back({std::move(cells), style_of(row["verdict"].text())});
  }
  page.heading(section.title);
  page.grid(grid);
  page.more(rows.size(), top, "row", "raise --top");
  if (has_net)
    page.paragraph("The times and gain are of medians. The net gain, which is judged, is of lower quartiles.",
                   Style::kFaint);
}

void show_conclusions(Page& page, const Tables& tables, std::size_t top) {
  const Row summary = table_named(tables, "diff_summary").all().front();
  page.paragraph(summary["message"].text(), Style::kStrong, 0);
  if (!summary["complete"].flag())
    page.paragraph("INCOMPLETE: a run lost events or was cut short, so these figures may be wrong.", Style::kError);
  std::size_t parts = 0;
  for (const Row& row : table_named(tables, "diff_conclusions").all()) {
    const bool is_part = row["subject"].text() == "layer" || row["subject"].text() == "kernel";
    if (!is_part || ++parts <= top) page.paragraph(row["message"].text(), style_of(row["verdict"].text()));
  }
  page.more(parts, top, "change", "raise --top");
  page.gap();
  for (const std::string_view side : {"base", "new"}) {
    const Cell& command = summary[fmt::format("{}_command", side)];
    const std::string_view path = summary[side].text();
    const bool says_more = !command.is_null() && !command.text().starts_with(path.substr(path.rfind('/') + 1));
    page.line(fmt::format("{:5} {}{}{}", side, path, says_more ? ": " : "", says_more ? command.text() : ""),
              Style::kFaint);
  }
}

void show_parts(Page& page, const Tables& tables, std::size_t top) {
  constexpr std::size_t kFigures = 56;
  const Rows steps = table_named(tables, "diff_steps").all();
  const auto note = [&](const Row& row) {
    if (row["steps"].is_null()) return std::string(steps.empty() ? "" : " (whole run)");
    return row["steps"].text() == "all" ? std::string() : fmt::format(" ({})", row["steps"].text());
  };
  const Label layer = [&](const Row& row) {
    return keeping_end(row["path"].text(), page.width() - std::min(page.width() / 2, kFigures) - note(row).size()) +
           note(row);
  };
  const Table& layers = table_named(tables, "diff_layers");
  const Rows on_gpu = layers.where("clock", "gpu");
  const auto title = [&](const char* what) { return fmt::format("{} in {}", what, steps.empty() ? "all" : "a step"); };
  show_section(page, {title("Layers: kernel time").c_str(), "layer", "_ns", layer, true}, on_gpu, top);
  show_section(page,
               {title(on_gpu.empty() ? "Layers: time" : "Layers: host time").c_str(), "layer", "_ns", layer, true},
               layers.where("clock", "host"), top);
  const Label kernel = [&](const Row& row) {
    const std::string rest = fmt::format("{}{}{}", row["grid"].is_null() ? "" : " ", row["grid"].text(), note(row));
    const std::size_t room = page.width() - std::min(page.width() / 2, kFigures + rest.size());
    return fit(printable(short_kernel_name(row["name"].text())), room) + rest;
  };
  show_section(page, {title("Kernels: time").c_str(), "kernel and grid", "_ns", kernel, true},
               table_named(tables, "diff_kernels").all(), top);
}

/// Those that changed, came or went.
Rows differing(const Table& table) {
  Rows rows = table.all();
  std::erase_if(rows, [](const Row& row) {
    const std::string_view verdict = row["verdict"].text();
    return verdict == "same" || verdict == "unknown" || verdict == "unrecorded";
  });
  return rows;
}

}  // namespace

void show_diff(Page& page, const Tables& tables, const ViewOptions& options) {
  show_conclusions(page, tables, options.top.value_or(5));

  Rows figures = table_named(tables, "diff_figures").all();
  std::erase_if(figures, [](const Row& row) { return row["base"].number() == 0 && row["new"].number() == 0; });
  show_section(page, {"The whole run", "figure", "", [](const Row& row) { return std::string(row["figure"].text()); }},
               figures, figures.size());
  show_parts(page, tables, options.top.value_or(8));

  const Label stack = [](const Row& row) {
    return fmt::format("{} {}: {}", row["space"].text(), row["figure"].text(), describe_site(row["stack"].frames()));
  };
  show_section(page, {"Memory that changed", "figure and site", "_bytes", stack},
               differing(table_named(tables, "diff_memory")), options.top.value_or(5));
  const Label file = [&](const Row& row) {
    return fmt::format("{}: {}", row["figure"].text(), keeping_end(row["path"].text(), page.width() / 3));
  };
  show_section(page, {"Files that changed", "figure and file", "", file}, differing(table_named(tables, "diff_files")),
               options.top.value_or(5));

  const Rows caveats = table_named(tables, "diagnostics").all();
  if (!caveats.empty()) page.heading("What limits this comparison?");
  for (const Row& row : caveats) {
    const std::string run = row["run"].is_null() ? "" : fmt::format("The {} run: ", row["run"].text());
    page.paragraph(run + std::string(row["message"].text()),
                   row["severity"].text() == "error" ? Style::kError : Style::kPlain);
  }
}

}  // namespace layertrace::render
