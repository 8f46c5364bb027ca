#include "analyzer/diff/diff.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analyzer/diff/pace.h"

namespace layertrace::diff {
namespace {

using Row = Table::Row;

std::string names_in(const Run& run, std::string_view table, std::string_view column) {
  std::set<std::string_view> names;
  for (const Row& row : run.rows(table)) {
    if (!row[column].is_null()) names.insert(row[column].text());
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

bool has_times(const Run& run, std::string_view table) {
  return std::ranges::any_of(run.rows(table), [](const Row& row) { return !row["total_ns"].is_null(); });
}

void add_own_caveats(const char* side, const Run& run, const Run& other, std::vector<Caveat>& caveats) {
  for (const Row& row : run.rows("diagnostics")) {
    if (row["severity"].text() != "info" || row["code"].text() == "heap_sampled") {
      caveats.push_back({side, std::string(row["severity"].text()), std::string(row["code"].text()),
                         std::string(row["message"].text())});
    }
  }
  if (steady_steps(run).rows.empty())
    caveats.push_back({side, "warning", "no_steps", "It has no whole step, so only totals are compared."});
  if (!has_times(run, "layers") && has_times(other, "layers"))
    caveats.push_back({side, "warning", "no_layers", "It has no layers, so none are compared."});
  if (!has_times(run, "kernels") && has_times(other, "kernels"))
    caveats.push_back({side, "warning", "no_kernels", "It has no times of kernels, so none are compared."});
}

std::vector<Caveat> caveats_of(const Run& base, const Run& now, const std::vector<GroupChange>& groups) {
  std::vector<Caveat> caveats;
  add_own_caveats("base", base, now, caveats);
  add_own_caveats("new", now, base, caveats);
  if (is_imported(base) != is_imported(now)) {
    caveats.push_back({"", "warning", "different_recorders",
                       "One run is another profiler's trace. Each profiler slows the host in its own way, so only GPU "
                       "times compare well. Memory and files are not compared."});
  }
  const std::string before = names_in(base, "devices", "name");
  const std::string after = names_in(now, "devices", "name");
  if (before != after && !before.empty() && !after.empty())
    caveats.push_back({"", "info", "different_devices", fmt::format("The GPUs differ: {}, then {}.", before, after)});
  const auto has_layers = [](const GroupChange& group) {
    return !group.host.parts.empty() || !group.gpu.parts.empty();
  };
  if (has_times(base, "layers") && has_times(now, "layers") && !has_layers(groups.front())) {
    caveats.push_back({"", "warning", "no_common_layers",
                       "No layer has the same path in both runs, so none are compared. --names can rename them."});
  }
  if (extra_preemptions(base, now) != 0) {
    caveats.push_back({"", "warning", "different_load",
                       fmt::format("The runs were preempted {:.0f} and {:.0f} times in a second of processor time. "
                                   "Other programs, or more threads than cores, slowed one of them.",
                                   preemptions_of(base).value_or(0), preemptions_of(now).value_or(0))});
  }
  if (are_cut_differently(base, now)) {
    caveats.push_back({"", "warning", "different_steps",
                       "An inferred step of one run is only part of a step of the other, so only totals are compared. "
                       "--step-at can cut them alike."});
  } else if (!are_as_long(base, now)) {
    caveats.push_back({"", "info", "different_lengths",
                       fmt::format("The runs have {} and {} steps, so their totals are not judged.",
                                   base.rows("steps").size(), now.rows("steps").size())});
  }
  return caveats;
}

}  // namespace

Comparison::Comparison(const Run& base_run, const Run& new_run)
    : base(base_run),
      now(new_run),
      groups(compare_steps(base, now)),
      figures(compare_figures(base, now, groups)),
      stacks(compare_stacks(base, now)),
      files(compare_files(base, now)),
      loads(compare_loads(base, now)),
      caveats(caveats_of(base, now, groups)) {}

}  // namespace layertrace::diff
