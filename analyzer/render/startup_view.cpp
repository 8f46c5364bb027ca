#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analyzer/render/file_sentences.h"
#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

struct Part {
  std::string_view column;
  std::string_view name;
  std::string_view basis;
};

constexpr std::array kParts{Part{"exec_ns", "exec and linking", "estimated"},
                            Part{"libraries_ns", "libraries and imports", "inferred"},
                            Part{"weights_ns", "reading and mapping large files"},
                            Part{"upload_ns", "GPU copies and waits"},
                            Part{"gpu_setup_ns", "other CUDA calls"},
                            Part{"other_ns", "the rest"}};

/// "2.00 GiB read, 4.00 MiB mapped", without what is null or zero.
std::string amounts(const Table::Row& row, std::initializer_list<std::pair<std::string_view, std::string_view>> list) {
  std::vector<std::string> texts;
  for (const auto& [column, meaning] : list) {
    if (row[column].number() > 0) texts.push_back(fmt::format("{} {}", row.human(column), meaning));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string note_on(const Table::Row& row, const Part& part) {
  if (part.column == "weights_ns") return amounts(row, {{"read_bytes", "read"}, {"mapped_bytes", "mapped"}});
  if (part.column == "upload_ns") return amounts(row, {{"upload_bytes", "copied"}});
  return std::string(part.column == "other_ns" ? "its own work, page faults and waiting" : part.basis);
}

void show_first_step(Page& page, const Table::Row& row) {
  if (row["first_step_ns"].is_null()) return page.paragraph("The first step did not end.");
  std::string text = "The first step took " + row.human("first_step_ns");
  text += row["later_step_ns"].is_null() ? ", and no later one did the same work."
                                         : fmt::format(", and later ones {}.", row.human("later_step_ns"));
  if (row["first_step_faults"].is_null()) {
    text += " Its page faults were not recorded.";
  } else {
    text += fmt::format(" It had {}, spent {} in the kernel, and fetched {} from storage.",
                        counted(row["first_step_faults"].number(), "page fault"), row.human("first_step_system_ns"),
                        row.human("first_step_storage_bytes"));
  }
  page.paragraph(text);
}

/// Only the pauses are measured. The rest of the cost is in taking stacks, which in an import are mostly new.
struct RecordingCost {
  static RecordingCost of(const Table::Row& row) {
    constexpr double kMostNsEach = 2000;  // docs/startup.md has the measurement
    const double most = std::min(row["libraries_allocations"].number() * kMostNsEach, row["libraries_ns"].number());
    return {most / 4, most};
  }

  double least;
  double most;
};

bool is_notable(double cost, const Table::Row& row) {
  constexpr double kShortest = 10e6;
  return cost >= std::max(kShortest, 0.05 * row["total_ns"].number());
}

void show_recording_cost(Page& page, const Table::Row& row) {
  const RecordingCost cost = RecordingCost::of(row);
  std::string text;
  if (is_notable(cost.most, row)) {
    text = fmt::format(
        "It took the stacks of {} in libraries and imports, for an estimated {} to {} of processor time. Its pauses, "
        "which are measured, came to {}.",
        counted(row["libraries_allocations"].number(), "allocation"), humanize(cost.least, Unit::kNanos),
        humanize(cost.most, Unit::kNanos), row.human("stall_ns"));
  } else if (is_notable(row["stall_ns"].number(), row)) {
    text = fmt::format("Its pauses alone came to {}.", row.human("stall_ns"));
  } else {
    return;
  }
  page.paragraph(fmt::format(
      "Recording slowed this start-up. {} For a truer total, record with --heap-sample 64KB or --skip heap.", text));
}

/// Otherwise a file that took microseconds to map would seem to have loaded in as long.
void show_faulted_file(Page& page, const Tables& tables) {
  constexpr double kLargeFile = 1 << 20;
  const std::optional<Table::Row> file =
      highest(table_named(tables, "files").where("load_timing", "samples"), "touched_bytes");
  if (!file || (*file)["touched_bytes"].number() < kLargeFile || !is_mostly_mapped(*file)) return;
  page.paragraph(
      "Mapping a file does not read it. Page faults do, and their time counts in the rest or in the steps. " +
      describe_load(*file, short_name_of(*file)));
}

std::string_view from_fork(const Table::Row& row) { return row["forked"].flag() ? " (from the worker's fork)" : ""; }

void show_process(Page& page, const Table::Row& row) {
  page.heading(fmt::format("Start-up of {} (pid {})", row["program"].text(), row.human("pid")));
  std::string text = fmt::format("{} to the first step{}.", row.human("total_ns"), from_fork(row));
  if (!row["cpu_ns"].is_null()) {
    text += fmt::format(" Its threads ran for {}, and {} came from storage.", row.human("cpu_ns"),
                        row.human("storage_bytes"));
  }
  page.paragraph(text);
  Grid grid{{{"part"}, {"time", true}, {"share", true}, {""}}, {}, 3, "time"};
  for (const Part& part : kParts) {
    if (row[part.column].number() == 0) continue;
    const double share = row[part.column].number() / row["total_ns"].number();
    grid.lines.push_back(
        {{std::string(part.name), row.human(part.column), humanize(share, Unit::kShare), note_on(row, part)},
         Style::kPlain,
         share});
  }
  page.grid(grid);
  show_recording_cost(page, row);
  show_first_step(page, row);
}

}  // namespace

void summarize_startup(Page& page, const Tables& tables) {
  // A shorter one is nobody's problem.
  constexpr double kNotable = 100e6;
  const Rows rows = table_named(tables, "startup").all();
  const auto row = std::ranges::max_element(rows, {}, [](const Table::Row& one) { return one["total_ns"].number(); });
  if (row != rows.end() && (*row)["total_ns"].number() >= kNotable) {
    std::vector<std::string> large;
    for (const Part& part : std::span(kParts).first(kParts.size() - 1)) {
      if ((*row)[part.column].number() * 10 < (*row)["total_ns"].number()) continue;
      large.push_back(
          fmt::format("{}{} in {}", part.basis.empty() ? "" : "about ", row->human(part.column), part.name));
    }
    page.paragraph(fmt::format("The first step began after {}{}{}{}{}.", row->human("total_ns"), from_fork(*row),
                               large.empty() ? "" : ": ", fmt::join(large, ", "),
                               is_notable(RecordingCost::of(*row).most, *row) ? ", which recording slowed" : ""));
  }
  show_findings(page, tables, "lazy_first_step", 1);
}

void show_startup(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  const Rows rows = table_named(tables, "startup").all();
  const auto shown = first(rows, options.top.value_or(4));
  for (const Table::Row& row : shown) show_process(page, row);
  if (rows.empty()) {
    page.heading("Start-up");
    page.paragraph(
        "Not recorded. It runs from a program's exec to its first step, so it needs a step before any --to, no --from, "
        "and a capture rather than an imported trace.");
  }
  if (sum_of(shown, "mapped_bytes") > 0) show_faulted_file(page, tables);
  show_findings(page, tables, "lazy_first_step", shown.size());
  page.more(rows.size(), shown.size(), "program", "raise --top");
  show_not_seen(page, tables, {"system"});
}

}  // namespace layertrace::render
