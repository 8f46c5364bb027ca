#include "analyzer/findings/stake.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace layertrace::findings {
namespace {

double total_of(const Table& table, std::string_view column) {
  double total = 0;
  for (const Table::Row& row : table.all()) total += row[column].number();
  return total;
}

double highest_of(const Table& table, std::string_view column) {
  double highest = 0;
  for (const Table::Row& row : table.all()) highest = std::max(highest, row[column].number());
  return highest;
}

using Spans = std::multimap<double, double>;  // by start

/// The lengths of the gaps between them.
std::vector<double> gaps_in(const Spans& spans) {
  std::vector<double> gaps;
  std::optional<double> reached;
  for (const auto& [start, end] : spans) {
    if (reached && start > *reached) gaps.push_back(start - *reached);
    reached = std::max(reached.value_or(end), end);
  }
  return gaps;
}

double time_judged(const Tables& tables) {
  const double in_steps = total_of(table_named(tables, "steps"), "duration_ns");
  return in_steps != 0 ? in_steps : total_of(table_named(tables, "devices"), "span_ns");
}

/// Whether a high score would hide time that nothing accounts for.
bool is_unexplained(const Tables& tables, bool has_time_at_stake) {
  const std::vector<Table::Row> verdicts = table_named(tables, "step_verdicts").all();
  if (verdicts.empty()) return false;
  const std::string_view verdict = verdicts.front()["verdict"].text();
  if (verdict.empty() || verdict == "stalled") return true;
  return !has_time_at_stake && verdicts.front()["gpu_busy_ns"].number() > 0 && verdict != "device-bound" &&
         verdict != "mixed";
}

}  // namespace

std::optional<double> Stake::share() const {
  if (resource == Resource::kNone || !(whole > 0)) return {};
  return std::clamp(amount / whole, 0.0, 1.0);
}

double working_time(const Tables& tables) {
  const double time = time_judged(tables);
  return time != 0 ? time : run_time(tables);
}

double run_time(const Tables& tables) {
  constexpr double kLongestExec = 100e6;
  const Table& summary = table_named(tables, "summary");
  double time = total_of(summary, "wall_ns");
  if (total_of(summary, "paused_ns") != 0) return time;  // which leaves out every gap
  Spans lives;
  for (const Table::Row& process : table_named(tables, "processes").all())
    lives.emplace(process["start_ns"].number(), process["start_ns"].number() + process["duration_ns"].number());
  for (const double gap : gaps_in(lives)) time -= gap > kLongestExec ? gap : 0;
  return time;
}

double loading_span(const std::vector<Table::Row>& files) {
  Spans loads;
  double last = 0;
  for (const Table::Row& file : files) {
    if (file["load_start_ns"].is_null()) continue;
    loads.emplace(file["load_start_ns"].number(), file["load_end_ns"].number());
    last = std::max(last, file["load_end_ns"].number());
  }
  const std::vector<double> gaps = gaps_in(loads);
  return loads.empty() ? 0 : last - loads.begin()->first - std::accumulate(gaps.begin(), gaps.end(), 0.0);
}

double peak_memory(const Tables& tables) {
  return std::max(highest_of(table_named(tables, "memory"), "peak_bytes"),
                  highest_of(table_named(tables, "system"), "peak_rss_bytes"));
}

std::optional<int> score_of(const Table& findings, const Tables& tables) {
  if (time_judged(tables) == 0) return {};
  std::map<std::string_view, std::map<std::string_view, double>> shares;  // by resource and rule
  for (const Table::Row& finding : findings.all()) {
    if (!finding["stake_ns"].is_null())
      shares[finding["resource"].text()][finding["code"].text()] += finding["stake_share"].number();
  }
  if (is_unexplained(tables, !shares.empty())) return {};
  double left = 1;
  for (const auto& [resource, by_rule] : shares) {
    double largest = 0;
    for (const auto& [code, share] : by_rule) largest = std::max(largest, share);
    left *= 1 - std::min(largest, 1.0);
  }
  return static_cast<int>(std::lround(100 * left));
}

}  // namespace layertrace::findings
