// What the kernel says of the processes: resident memory, RAM and counters.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/memory_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

std::string label_of(const Row& process) {
  return fmt::format("{} (pid {})", process["program"].text(), process.human("pid"));
}

std::string describe_ram(const Row& process) {
  if (process["ram_available_bytes"].is_null()) return {};
  return fmt::format("at least {} of the {} {} available", process.human("ram_available_bytes"),
                     process["ram_scope"].text() == "cgroup" ? "cgroup's" : "machine's",
                     process.human("ram_total_bytes"));
}

std::optional<Row> shortest_of_ram(Rows processes) {
  std::erase_if(processes, [](const Row& row) { return row["ram_available_bytes"].is_null(); });
  const auto row =
      std::ranges::min_element(processes, {}, [](const Row& each) { return each["ram_available_bytes"].number(); });
  return row == processes.end() ? std::nullopt : std::optional(*row);
}

}  // namespace

void summarize_memory(Page& page, const Tables& tables) {
  const Rows processes = table_named(tables, "system").all();
  if (const std::optional<Row> largest = highest(processes, "peak_rss_bytes")) {
    page.paragraph(fmt::format("resident: peak {}{}, with the shim's own.", largest->human("peak_rss_bytes"),
                               processes.size() > 1 ? " in one process" : ""),
                   Style::kFaint);
  }
  show_findings(page, tables, "low_memory", 1);
}

void show_resident_memory(Page& page, const Tables& tables) {
  const Table& table = table_named(tables, "resident_memory");
  const std::optional<Row> largest = highest(table.where("sample", "most_resident"), "rss_bytes");
  if (!largest) return;
  const Row& row = *largest;
  Rows samples = table.where("sample", "most_allocated");
  const bool has_others = samples.size() > 1;
  std::erase_if(samples, [&](const Row& other) {
    // Where it is much the same, one column is enough.
    const auto is_near = [&](std::string_view column) {
      return std::abs(other[column].number() - row[column].number()) <= row["rss_bytes"].number() / 20;
    };
    return label_of(other) != label_of(row) || (is_near("heap_bytes") && is_near("anonymous_mapped_bytes"));
  });
  if (samples.size() > 1) samples.clear();  // it ran one program twice
  samples.push_back(row);

  page.heading(has_others ? fmt::format("What was resident in {}?", label_of(row)) : "What was resident?");
  Grid grid{.flexible_column = samples.size()};
  Grid::Line times{{}, Style::kFaint};
  for (const Row& sample : samples) {
    grid.headings.push_back({&sample == &samples.back() ? "most resident" : "most allocated", true});
    times.cells.push_back("at " + sample.human("time_ns"));
  }
  grid.headings.push_back({"of the samples"});
  times.cells.emplace_back();
  grid.lines.push_back(std::move(times));
  const auto add = [&](std::string_view column, std::string text, bool is_taken_off = false) {
    if (std::ranges::all_of(samples, [&](const Row& sample) { return sample[column].number() == 0; })) return;
    std::vector<std::string>& cells = grid.lines.emplace_back().cells;
    for (const Row& sample : samples)
      cells.push_back((is_taken_off && sample[column].number() != 0 ? "-" : "") + sample.human(column));
    cells.push_back(std::move(text));
  };
  add("heap_bytes", "heap blocks, as asked for");
  add("anonymous_mapped_bytes", "anonymous mappings");
  add("untouched_bytes", "asked for but not resident, at least", true);
  add("swap_bytes", "swapped out", true);
  add("at_start_bytes", "there at the start");
  add("unexplained_bytes", row["heap_bytes"].is_null()
                               ? "unexplained: the heap, which was not recorded, stacks, globals, the shim"
                               : "unexplained: the allocator's overhead and free memory, stacks, globals, the shim");
  add("file_bytes", "pages of files: code, and mapped data");
  add("shared_bytes", "shared memory");
  add("rss_bytes", "RSS");
  grid.lines.back().style = Style::kStrong;
  page.grid(grid);
}

void show_system(Page& page, const Tables& tables, std::size_t top) {
  Rows processes = table_named(tables, "system").all();
  if (processes.empty() && is_all_imported(tables)) return;
  page.heading("System");
  if (processes.empty())
    return page.paragraph("Not recorded: sampling was off, the capture is an old one, or no sample is in the window.");
  sort_descending(processes, "peak_rss_bytes");
  page.grid(figures_grid("process",
                         {{"peak RSS", "peak_rss_bytes"},
                          {"CPU", "cpu_share"},
                          {"faults", "minor_faults"},
                          {"major", "major_faults"},
                          {"waits", "voluntary_switches"},
                          {"preempted", "involuntary_switches"},
                          {"from storage", "storage_read_bytes"}},
                         first(processes, top), label_of));
  page.more(processes.size(), top, "program", "raise --top");
  if (const std::optional<Row> shortest = shortest_of_ram(processes))
    page.paragraph(fmt::format("RAM: each sample found {}.", describe_ram(*shortest)));
  constexpr double kLongGapNs = 1e9;
  if (const auto idlest = highest(processes, "longest_gap_ns");
      idlest && (*idlest)["longest_gap_ns"].number() > kLongGapNs) {
    page.paragraph(fmt::format("Samples were up to {} apart. A process that makes no call is not sampled meanwhile.",
                               idlest->human("longest_gap_ns")),
                   Style::kFaint);
  }
}

}  // namespace layertrace::render
