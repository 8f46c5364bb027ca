#include <algorithm>
#include <numeric>
#include <span>

#include "analyzer/closeup/step_tables.h"

namespace layertrace::closeup {
namespace {

using Steps = std::span<const Step>;

constexpr std::size_t kMostProcesses = 16;
constexpr std::size_t kMostBins = 300;

struct Bin {
  std::size_t process;
  Steps steps;
};

double time_of(Steps steps) {
  return std::accumulate(steps.begin(), steps.end(), 0.0,
                         [](double sum, const Step& step) { return sum + step.total; });
}

/// Two processes may have one pid, but each counts its steps anew.
std::vector<Steps> busiest_processes(const std::vector<Step>& steps) {
  std::vector<std::pair<double, Steps>> all;
  for (auto first = steps.begin(); first != steps.end();) {
    auto last = std::adjacent_find(first, steps.end(), [](const Step& before, const Step& after) {
      return after.times["pid"].number() != before.times["pid"].number() ||
             after.times["index"].number() <= before.times["index"].number();
    });
    if (last != steps.end()) ++last;
    all.emplace_back(time_of({first, last}), Steps(first, last));
    first = last;
  }
  std::ranges::stable_sort(all, std::greater(), [](const auto& process) { return process.first; });
  std::vector<Steps> busiest;
  for (std::size_t index = 0; index < std::min(all.size(), kMostProcesses); ++index)
    busiest.push_back(all[index].second);
  return busiest;
}

Cell mean_of(Steps steps, std::string_view column) {
  std::int64_t sum = 0;
  bool is_known = false;
  for (const Step& step : steps) {
    const Cell& cell = step.times[column];
    is_known = is_known || !cell.is_null();
    sum += static_cast<std::int64_t>(cell.number());
  }
  return null_unless(is_known, mean(sum, steps.size()));
}

Cell shared_by(Steps steps, std::string_view column) {
  const Cell& first = steps.front().times[column];
  return null_unless(
      std::ranges::all_of(steps, [&](const Step& step) { return step.times[column].text() == first.text(); }), first);
}

}  // namespace

Table make_step_bins(const Tables& report, const std::vector<Step>& steps) {
  std::vector<Bin> bins;
  const std::vector<Steps> processes = busiest_processes(steps);
  for (std::size_t process = 0; process < processes.size(); ++process) {
    const Steps own = processes[process];
    const std::size_t width = (own.size() + kMostBins - 1) / kMostBins;
    for (std::size_t first = 0; first < own.size(); first += width)
      bins.push_back({process, own.subspan(first, std::min(width, own.size() - first))});
  }
  const auto first = [](std::string_view column) {
    return [column](const Bin& bin) { return bin.steps.front().times[column]; };
  };
  std::vector<ColumnOf<Bin>> columns{
      {"process", Unit::kId, "Counts from 0, the one with the most time in steps first.", &Bin::process},
      {"pid", Unit::kId, "Its process.", first("pid")},
      {"rank", Unit::kId, "That one's.", first("rank")},
      {"index", Unit::kId, "Of its first step.", first("index")},
      {"steps", Unit::kCount, "How many it holds.", [](const Bin& bin) { return bin.steps.size(); }},
      {"name", Unit::kText, "Null if they differ.", [](const Bin& bin) { return shared_by(bin.steps, "name"); }},
      {"phase", Unit::kText, "Likewise.", [](const Bin& bin) { return shared_by(bin.steps, "phase"); }},
      {"partial", Unit::kFlag, "Whether any is cut off.",
       [](const Bin& bin) {
         return std::ranges::any_of(bin.steps, [](const Step& step) { return step.times["partial"].flag(); });
       }},
      {"max_ns", Unit::kNanos, "The longest.",
       [](const Bin& bin) { return large_count(std::ranges::max(bin.steps, {}, &Step::total).total); }}};
  for (const Column& column : table_named(report, "step_times").columns) {
    if (column.unit == Unit::kNanos && column.name != "start_ns" && column.name != "end_ns")
      columns.push_back({column.name, column.unit, "Their mean.",
                         [name = column.name](const Bin& bin) { return mean_of(bin.steps, name); }});
  }
  return make_table<Bin>("step_bins", "Each run of neighbouring steps in a process.", bins, columns);
}

}  // namespace layertrace::closeup
