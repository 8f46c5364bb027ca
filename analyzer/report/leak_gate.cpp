#include "analyzer/report/leak_gate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "analyzer/model/error.h"
#include "analyzer/table/leak_groups.h"

namespace layertrace::report {
namespace {

using Row = Table::Row;

constexpr std::string_view kUnreliable = "unreliable";

/// A column of `leaks`, summed over the rows that are leaks.
struct Measure {
  std::string_view name;
  std::string_view column;
  bool asks_growth;
  bool asks_scan;
};

constexpr std::array<Measure, 6> kMeasures{{{"any", "total_bytes", true, true},
                                            {"growing", "total_bytes", true, false},
                                            {"unreachable", "unreachable_bytes", false, true},
                                            {"bytes_per_step", "bytes_per_step", true, false},
                                            {"bytes_per_request", "bytes_per_request", true, false},
                                            {"bytes_per_s", "bytes_per_s", true, false}}};

const Measure* measure_of(const Condition& condition) {
  const auto* measure = std::ranges::find(kMeasures, condition.name, &Measure::name);
  return measure == kMeasures.end() ? nullptr : measure;
}

struct Sum {
  double value = 0;
  double rows = 0;
  bool has_unknown = false;
};

Sum sum_of(const Measure& measure, const Table& leaks) {
  Sum sum;
  std::vector<Row> asked;
  for (const Row& leak : leaks.all()) {
    const std::string_view kind = leak["kind"].text();
    if (kind == "retained" || (kind == "unreachable" && !measure.asks_scan)) continue;
    const Cell& cell = leak[measure.column];
    asked.push_back(leak);
    sum.rows += cell.number() > 0 ? 1 : 0;
    sum.has_unknown |= cell.is_null() && measure.asks_growth;
  }
  sum.value = sum_over_leaks(asked, measure.column);
  return sum;
}

using Names = std::set<std::string>;

/// The processes that leave a gap are often a script's helpers.
std::string way_around(const Names& programs) {
  return fmt::format(" That concerns {}; --process checks one program alone.", fmt::join(programs, ", "));
}

/// What a capture can and cannot say.
struct Evidence {
  explicit Evidence(const Tables& tables) {
    for (const Row& check : table_named(tables, "leak_checks").all()) {
      judged |= !check["basis"].is_null();
      scanned |= check["scanned"].flag();
      if (!check["holds_memory"].flag() || check["wrapper"].flag()) continue;
      unscanned += check["scanned"].flag() ? 0 : 1;
      if (check["basis"].is_null()) unjudged_names.emplace(check["name"].text());
      if (!check["scanned"].flag()) unscanned_names.emplace(check["name"].text());
    }
    for (const Row& diagnostic : table_named(tables, "diagnostics").all()) {
      const std::string_view code = diagnostic["code"].text();
      const std::string message(diagnostic["message"].text());
      if (code == "some_too_short_for_growth") doubts_of_growth.push_back(message + way_around(unjudged_names));
      if (code == "too_few_requests" || code == "heap_sampled" || code == "unexplained_growth")
        doubts_of_growth.push_back(message);
      if (code == "leaks_unreliable" || code == "unmatched_blocks" || code == "built_in_allocator" ||
          code == "missing_process" || code == "damaged" || code == "unreadable")
        doubts.push_back(message);
    }
    if (const std::string rises = describe_large_rises(table_named(tables, "rises")); !rises.empty())
      doubts_of_growth.push_back(rises + " Suppress it if it is known.");
  }

  /// Why the measure has no value. Empty if it has one.
  std::string obstacle(const Measure& measure, const Sum& sum) const {
    if (sum.has_unknown) return fmt::format("some growth has no {}; limit bytes_per_s instead", measure.name);
    if ((measure.asks_growth && judged) || (measure.asks_scan && scanned)) return "";
    constexpr std::string_view kNoGrowth = "no process's memory was followed through 4 steps or 0.2 s of steady work";
    constexpr std::string_view kNoScan = "no scan ran; record with LAYERTRACE_LEAK_CHECK=1, up to the program's exit";
    if (measure.asks_growth && measure.asks_scan) return fmt::format("{}, and {}", kNoGrowth, kNoScan);
    return std::string(measure.asks_growth ? kNoGrowth : kNoScan);
  }

  std::vector<std::string> doubts_about(bool growth, bool scan) const {
    std::vector<std::string> all = doubts;
    if (growth) all.insert(all.end(), doubts_of_growth.begin(), doubts_of_growth.end());
    if (growth && !judged) all.emplace_back("Growth could not be judged.");
    if (scan && !scanned) all.emplace_back("No scan looked for unreachable memory.");
    if (scan && scanned && unscanned != 0)
      all.push_back(counted(unscanned, "process", "es") + " had no scan." + way_around(unscanned_names));
    return all;
  }

  bool judged = false;
  bool scanned = false;
  double unscanned = 0;
  Names unjudged_names;
  Names unscanned_names;
  std::vector<std::string> doubts;
  std::vector<std::string> doubts_of_growth;
};

}  // namespace

LeakGate::LeakGate(const std::vector<std::string>& arguments) : conditions_(parse_conditions(arguments)) {
  for (const Condition& condition : conditions_) {
    if (condition.name == kUnreliable && condition.limit) throw Error("--fail-on {} takes no limit", kUnreliable);
    if (condition.name != kUnreliable && measure_of(condition) == nullptr) {
      std::vector<std::string_view> names(kMeasures.size());
      std::ranges::transform(kMeasures, names.begin(), &Measure::name);
      throw Error("--fail-on knows no '{}'; it takes {} and {}", condition.name, fmt::join(names, ", "), kUnreliable);
    }
    if (condition.unit.value_or(Unit::kBytes) != Unit::kBytes)
      throw Error("--fail-on '{}' needs a limit in bytes, such as 4096 or 4KiB", condition.text);
  }
}

LeakGate::Outcome LeakGate::check(const Tables& tables) const {
  Outcome outcome;
  if (conditions_.empty()) return outcome;
  const Evidence evidence(tables);
  bool asks_growth = false;
  bool asks_scan = false;
  bool is_strict = false;
  for (const Condition& condition : conditions_) {
    const Measure* measure = measure_of(condition);
    is_strict |= measure == nullptr;
    if (measure == nullptr) continue;
    const Sum sum = sum_of(*measure, table_named(tables, "leaks"));
    const std::string obstacle = evidence.obstacle(*measure, sum);
    if (condition.holds_for(sum.value)) {
      outcome.held = true;
      outcome.messages.push_back(fmt::format("--fail-on {} holds: {} from {}", condition.text,
                                             humanize(sum.value, Unit::kBytes), counted(sum.rows, "stack")));
    } else if (!obstacle.empty()) {
      outcome.undecided = true;
      outcome.messages.push_back(fmt::format("--fail-on {} cannot be decided: {}", condition.text, obstacle));
      continue;
    }
    asks_growth |= measure->asks_growth;
    asks_scan |= measure->asks_scan;
  }
  for (const std::string& doubt : evidence.doubts_about(asks_growth || (is_strict && !asks_scan), asks_scan)) {
    outcome.held |= is_strict;
    outcome.messages.push_back((is_strict ? "--fail-on unreliable holds: " : "--fail-on is not conclusive: ") + doubt);
  }
  return outcome;
}

}  // namespace layertrace::report
