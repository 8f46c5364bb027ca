#include "analyzer/closeup/series.h"

#include <algorithm>

namespace layertrace::closeup {

Table make_stand_in(const Tables& report, Window window) {
  Table table{"stand_in"};
  const std::vector<Table::Row> processes = table_named(report, "processes").all();
  if (processes.empty() || table_named(report, "layers").rows.empty()) return table;
  const Table::Row busiest =
      std::ranges::max(processes, {}, [](const Table::Row& row) { return row["events"].number(); });
  const auto began = static_cast<Nanos>(busiest["start_ns"].number());
  const Nanos start = std::max(began, window.from);
  const Nanos end = std::min(began + static_cast<Nanos>(busiest["duration_ns"].number()), window.to);
  for (const char* name : {"index", "pid", "rank", "start_ns", "end_ns", "total_ns"})
    table.columns.push_back({name, Unit::kId});
  table.rows.push_back({Cell(), busiest["pid"], busiest["rank"], start, end, end - start});
  return table;
}

std::vector<Step> steps_of(const Tables& report) {
  const std::vector<Table::Row> listed = table_named(report, "steps").all();
  std::vector<Step> steps;
  auto next = listed.begin();
  for (const Table::Row& times : table_named(report, "step_times").all()) {
    Step& step = steps.emplace_back(Step{times, {}, times["total_ns"].number(), times["start_ns"].number()});
    if (times["index"].is_null()) continue;
    const auto own = std::find_if(next, listed.end(), [&](const Table::Row& row) {
      return row["index"].number() == times["index"].number() && row["pid"].number() == times["pid"].number();
    });
    if (own == listed.end()) continue;
    step.row = own - listed.begin();
    step.host_start = std::min(step.host_start, (*own)["start_ns"].number());
    next = own + 1;
  }
  return steps;
}

std::vector<Series> series_of(const Tables& report, const std::vector<Step>& steps) {
  constexpr std::size_t kMost = 4;
  const std::vector<Table::Row> verdicts = table_named(report, "step_verdicts").all();
  std::vector<Series> all;
  for (std::size_t index = 0; index < std::min(verdicts.size(), kMost); ++index) {
    const Table::Row& verdict = verdicts[index];
    Series series{{}, index};
    for (const Step& step : steps) {
      if (step.times["name"].text() == verdict["name"].text() &&
          step.times["phase"].text() == verdict["phase"].text() &&
          step.times["partial"].flag() == verdict["partial"].flag())
        series.by_time.push_back(&step);
    }
    std::ranges::stable_sort(series.by_time, {}, &Step::total);
    if (!series.by_time.empty()) all.push_back(std::move(series));
  }
  return all;
}

}  // namespace layertrace::closeup
