// Where the steps' time goes, and what holds them back.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/step_view_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;
using Wording = std::pair<std::string_view, std::string_view>;

constexpr auto kParts = std::to_array<Wording>({{"total", "whole step"},
                                                {"input", "waiting for input"},
                                                {"input_read", "  reading"},
                                                {"input_preprocess", "  preprocessing"},
                                                {"host_to_device", "host to device"},
                                                {"device_compute", "device compute"},
                                                {"device_to_device", "device to device"},
                                                {"collectives", "collectives"},
                                                {"output", "output"},
                                                {"host_compute", "host compute"},
                                                {"launch", "launch preparation"},
                                                {"compile", "compiling and loading"},
                                                {"other", "other"},
                                                {"other_recorder", "  recording"},
                                                {"other_queued", "  queued, not running"}});

constexpr auto kCauses =
    std::to_array<Wording>({{"input-bound", "goes to waiting for input"},
                            {"launch-bound", "goes to the host, a little before each launch"},
                            {"host-bound", "goes to the host"},
                            {"collective-bound", "goes to collectives that no kernel overlaps"},
                            {"copy-bound", "goes to copies between host and device"},
                            {"output-bound", "goes to writing and post-processing"},
                            {"compile-bound", "goes to compiling and loading modules"},
                            {"stalled",
                             "the GPU shows no work, although some is queued. It may be running work that was not "
                             "traced or is another process's, waiting for an event, or pausing between tiny kernels"},
                            {"device-bound", "goes to computing on the GPU"},
                            {"mixed", "goes to computing, and no one cause takes the rest"}});

std::string_view wording_of(std::span<const Wording> list, std::string_view key) {
  const auto found = std::ranges::find(list, key, &Wording::first);
  return found == list.end() ? key : found->second;
}

Rows parts_of(const Tables& tables, const Row& series) {
  Rows parts = table_named(tables, "step_parts").where("name", series["name"].text());
  std::erase_if(parts, [&](const Row& part) { return part["phase"].text() != series["phase"].text(); });
  return parts;
}

std::string capitalized(std::string_view text) {
  std::string result(text);
  if (!result.empty()) result[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(result[0])));
  return result;
}

std::string describe_verdict(const Row& series) {
  const std::string_view verdict = series["verdict"].text();
  if (verdict.empty() && series["total_ns"].number() == 0) return "No verdict: these steps took no time of their own.";
  if (verdict.empty()) return "No verdict: some or all of the GPU's work, or of its launches, was not recorded.";
  if (verdict == "host-bound" && series["gpu_busy_ns"].number() == 0)
    return fmt::format("Host-bound: {} of the time goes to the host, computing or blocked, with no GPU.",
                       series.human("bound_share"));
  return fmt::format("{}: {} of the time {}.", capitalized(verdict), series.human("bound_share"),
                     wording_of(kCauses, verdict));
}

std::string title_of(const Row& series) {
  if (series["steps"].is_null()) return "The whole run, as no steps were found";
  const std::string_view name = series["name"].text();
  const char* cut = series["partial"].flag() ? "cut-off " : "";
  return fmt::format("{}{}{}", counted(series["steps"].number(), cut + phase_before(series) + "step"),
                     name == "step" ? "" : fmt::format(" of {}", name), across_processes(series));
}

void show_series(Page& page, const Tables& tables, const Row& series) {
  page.heading(title_of(series));
  page.paragraph(describe_verdict(series), Style::kStrong);
  const bool varies = series["steps"].number() > 1;
  Grid grid{{{"part"}, {varies ? "mean" : "time", true}, {"share", true}}, {}, 0, " "};
  if (varies) grid.headings.insert(grid.headings.end(), {{"deviation", true}, {"min", true}, {"max", true}});
  for (const Row& part : parts_of(tables, series)) {
    if (part["total_ns"].number() == 0 || (part["parent"].text() == "other" && part["share"].number() < 0.03)) continue;
    const bool is_part = part["parent"].text() == "total";
    Grid::Line line{{std::string(wording_of(kParts, part["part"].text())), part.human("mean_ns"), part.human("share")},
                    is_part || part["parent"].is_null() ? Style::kPlain : Style::kFaint,
                    is_part ? part["share"].number() : 0};
    if (varies)
      line.cells.insert(line.cells.end(), {part.human("stddev_ns"), part.human("min_ns"), part.human("max_ns")});
    grid.lines.push_back(std::move(line));
  }
  if (grid.lines.empty()) return;
  std::rotate(grid.lines.begin(), grid.lines.begin() + 1, grid.lines.end());  // the sum goes last
  page.grid(grid);
  if (series["launches"].number() > 0 && !series["late_launches"].is_null()) {
    page.paragraph(fmt::format("The GPU had run out of work before {} of {}.", series.human("late_launches"),
                               counted(series["launches"].number(), "launch", "es")));
  }
  if (series["between_ns"].number() * 20 > series["total_ns"].number())
    page.paragraph(fmt::format("Another {} passed between steps, and is not counted.", series.human("between_ns")));
}

void show_sorted_steps(Page& page, const Tables& tables, std::string_view column, std::size_t top) {
  const Table& table = table_named(tables, "step_times");
  const Unit unit = table.columns[table.find_column(column).value_or(0)].unit;
  const Rows steps = table.all();
  page.heading(fmt::format("Steps by {}", column));
  Grid grid{{{"name"},
             {"index", true},
             {std::string(column), is_numeric(unit)},
             {"start", true},
             {"whole step", true},
             {"verdict"}}};
  for (const Row& step : first(steps, top)) {
    grid.lines.push_back({{std::string(step["name"].text()), step.human("index"), human_text(step[column], unit),
                           step.human("start_ns"), step.human("total_ns"), human_text(step["verdict"], Unit::kText)}});
  }
  page.grid(grid);
  page.more(steps.size(), top, "step", "raise --top");
}

}  // namespace

std::string phase_before(const Row& row) {
  const std::string_view phase = row["phase"].text();
  return phase.empty() || phase == "steady" ? "" : fmt::format("{} ", phase);
}

std::string across_processes(const Row& row) {
  return row["processes"].number() > 1 ? fmt::format(" across {} processes", row.human("processes")) : "";
}

void summarize_step_times(Page& page, const Tables& tables) {
  const Rows all = table_named(tables, "step_verdicts").all();
  if (all.empty() || all.front()["verdict"].is_null()) return;
  const Row& series = all.front();
  if (series["verdict"].text() == "host-bound" && series["gpu_busy_ns"].number() == 0) return;
  Rows parts = parts_of(tables, series);
  std::erase_if(parts,
                [](const Row& part) { return part["parent"].text() != "total" || part["share"].number() < 0.05; });
  if (parts.empty()) return;
  sort_descending(parts, "share");
  std::vector<std::string> shares;
  for (const Row& part : first(parts, 3))
    shares.push_back(fmt::format("{:.0f}% {}", part["share"].number() * 100, wording_of(kParts, part["part"].text())));
  const std::string_view phase = series["phase"].text();
  const bool names_phase = !phase.empty() && phase != "steady";
  page.paragraph(fmt::format("{}{}: {}. See `layertrace steps`.", capitalized(series["verdict"].text()),
                             names_phase ? fmt::format(" in {}", phase) : "", fmt::join(shares, ", ")));
}

void show_steps(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  const std::size_t top = options.top.value_or(4);
  const Rows all = table_named(tables, "step_verdicts").all();
  if (all.empty()) {
    page.heading("Steps");
    page.paragraph("None were found, and no kernel ran. Put an NVTX range around each request or pass to mark them.");
  }
  for (const Row& series : first(all, top)) show_series(page, tables, series);
  page.more(all.size(), top, "kind", "raise --top");
  if (!options.sort.empty() && !all.empty()) show_sorted_steps(page, tables, options.sort, options.top.value_or(10));
  show_requests(page, tables, top);

  Rows findings = table_named(tables, "findings").all();
  std::erase_if(findings, [](const Row& finding) {
    constexpr std::array kCodes{"launch_bound", "input_bound", "needless_sync", "pageable_copies"};
    return std::ranges::find(kCodes, finding["code"].text()) == kCodes.end();
  });
  if (!findings.empty()) page.heading("What would help?");
  for (const Row& finding : findings) {
    page.paragraph(finding["message"].text(), Style::kWarning);
    page.paragraph(finding["advice"].text(), Style::kFaint, 4);
  }
  show_not_seen(page, tables, {"gpu", "cuda"});
}

}  // namespace layertrace::render
