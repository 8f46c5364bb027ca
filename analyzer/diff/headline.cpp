#include "analyzer/diff/headline.h"

#include <fmt/format.h>

#include <algorithm>

namespace layertrace::diff {
namespace {

/// Why times cannot be judged. Empty if they can.
std::string obstacle_in(const Comparison& comparison) {
  const GroupChange& main = comparison.groups.front();
  if (main.name.empty()) return "there are no steps to compare";
  if (std::ranges::any_of(comparison.groups, &GroupChange::has_enough_steps)) return "";
  return fmt::format("that takes {} steps in each run, and these have {} and {}", kFewestSamples, main.base_steps,
                     main.new_steps);
}

void sum_up_no_change(const Comparison& comparison, Conclusions& conclusions) {
  const std::vector<Conclusion>& list = conclusions.list;
  const auto drift = std::ranges::find(list, Verdict::kDrift, &Conclusion::verdict);
  const bool is_identical = std::ranges::find(list, Verdict::kUnknown, &Conclusion::verdict) == list.end() &&
                            std::ranges::none_of(comparison.figures, [](const Figure& one) {
                              return one.change.verdict == Verdict::kUnknown;
                            });
  std::string obstacle = obstacle_in(comparison);
  const Change& step = comparison.groups.front().duration;
  if (step.verdict == Verdict::kUnknown && step.noise) obstacle = "the steps vary too much";
  if (!obstacle.empty() && !is_identical) {
    conclusions.verdict = "unknown";
    conclusions.headline = fmt::format("Noise cannot be told from change: {}.", obstacle);
    if (const auto largest = std::ranges::find_if(list, &Conclusion::is_of_part); largest != list.end())
      conclusions.headline += fmt::format(" The largest difference is that {}.", largest->brief);
  } else if (drift != list.end()) {
    conclusions.verdict = "drift";
    conclusions.headline =
        fmt::format("No change in any one layer, but the whole run's pace differs: {}.", drift->brief);
  } else {
    conclusions.headline = "No change.";
  }
  // It is a condition of the run, and no change of the program, so the verdict stays.
  if (comparison.loads.empty() || comparison.loads.front().cache_clause.empty()) return;
  const bool is_same = std::string_view(conclusions.verdict) == "same";
  conclusions.headline = fmt::format(
      "{}: {}.",
      is_same ? "No change, but the page cache differs" : conclusions.headline + " The page cache differs too",
      comparison.loads.front().cache_clause);
}

/// `clause` is of the first thing that changed, and `is_loss` says which way that went.
void sum_up_change(const Comparison& comparison, std::string clause, bool is_loss, Conclusions& conclusions) {
  std::vector<Conclusion> changes = conclusions.list;
  std::erase_if(changes, [](const Conclusion& one) { return !one.is_change; });
  conclusions.verdict = is_loss ? "worse" : "better";
  if (const auto other = std::ranges::find(changes, !is_loss, &Conclusion::is_loss); other != changes.end()) {
    conclusions.verdict = "mixed";
    clause += ", but " + other->brief;
  }
  conclusions.headline = fmt::format("{}: {}.", capitalized(conclusions.verdict), clause);
  if (const auto parts = std::ranges::count_if(changes, &Conclusion::is_of_part); parts > 2)
    conclusions.headline += fmt::format(" In all, there are {} changes in layers or kernels.", parts);
  if (const std::string obstacle = obstacle_in(comparison); !obstacle.empty())
    conclusions.headline += fmt::format(" In times, noise cannot be told from change: {}.", obstacle);
}

}  // namespace

void sum_up(const Comparison& comparison, const std::string& clause, Conclusions& conclusions) {
  const std::vector<Conclusion>& list = conclusions.list;
  if (const auto first = std::ranges::find_if(list, &Conclusion::is_change); first != list.end()) {
    sum_up_change(comparison, clause, first->is_loss, conclusions);
  } else {
    sum_up_no_change(comparison, conclusions);
  }
}

}  // namespace layertrace::diff
