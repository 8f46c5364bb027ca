#include "analyzer/findings/stake.h"

#include <algorithm>
#include <cmath>
#include <map>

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

double run_time(const Tables& tables) { return total_of(table_named(tables, "summary"), "wall_ns"); }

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
