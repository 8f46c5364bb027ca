#include "analyzer/diff/gate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analyzer/model/error.h"

namespace layertrace::diff {
namespace {

using report::Condition;

struct Answer {
  enum class Is { kPassed, kHeld, kUndecided } is = Is::kPassed;
  std::string reason;  // may be empty if it passed
};
using Is = Answer::Is;

bool is_of_parts(const Condition& condition) { return condition.name == "any_layer" || condition.name == "any_kernel"; }
bool is_plain_word(const Condition& condition) { return condition.name == "worse" || condition.name == "unreliable"; }

void check_limit(const Condition& condition, Unit unit) {
  const bool takes_bare_number = unit != Unit::kNanos || condition.limit.value_or(0) == 0;
  if (condition.unit ? *condition.unit == Unit::kShare || *condition.unit == unit : takes_bare_number) return;
  const char* example = unit == Unit::kNanos ? "2ms" : unit == Unit::kBytes ? "4MiB" : "10";
  throw Error("--fail-on '{}' needs a limit such as 5% or {}", condition.text, example);
}

/// `from` may be zero: any loss is then over every percentage.
bool is_over(const Condition& condition, double loss, double from) {
  if (condition.unit != Unit::kShare) return condition.holds_for(loss);
  if (from == 0) return loss > 0;
  // Rounded, so that a loss of just 5% is not over 5%.
  Condition in_millionths = condition;
  in_millionths.limit = std::round(condition.limit.value_or(0) * 1e6);
  return in_millionths.holds_for(std::round(loss / from * 1e6));
}

Answer check_figure(const Condition& condition, const Figure& figure) {
  const Change& change = figure.change;
  if (change.verdict == Verdict::kUnrecorded) {
    if (change.base && change.now)
      return {Is::kUndecided, "the two runs do not measure it alike, or one only estimates it"};
    const char* lacking = change.base ? "the new run has no" : change.now ? "the base run has no" : "neither run has";
    return {Is::kUndecided, fmt::format("{} {}", lacking, figure.name)};
  }
  std::string moved = "it went from " + from_and_to(change, figure.unit);
  if (const std::optional<double> relative = change.relative()) moved += fmt::format(", {:+.1f}%", *relative * 100);
  if (!is_over(condition, change.loss(), change.base.value_or(0))) return {};
  if (change.is_within_spread && change.noise && change.loss() > 0) {
    if (condition.limit.value_or(0) == 0) return {};
    return {Is::kPassed, fmt::format("{}, but that is within noise ({}); record more steps, or on a quieter machine",
                                     moved, humanize(*change.noise, Unit::kShare))};
  }
  if (!condition.limit && change.verdict != Verdict::kWorse) {
    if (change.verdict != Verdict::kUnknown) return {};
    return {Is::kUndecided, moved + ", and noise cannot be told from change; give a limit"};
  }
  if (change.verdict == Verdict::kDrift) moved += ". No layer explains it, so it may be the machine";
  return {Is::kHeld, moved};
}

Answer check_parts(const Condition& condition, const Comparison& comparison, Shortener shorten) {
  const bool of_kernels = condition.name == "any_kernel";
  bool could_tell = false;
  std::pair<bool, double> most;
  Answer answer;
  for (const GroupChange& group : comparison.groups) {
    for (const PartChanges* list : {&group.gpu, &group.kernels, &group.host}) {
      if (of_kernels != (list->subject == Subject::kKernel)) continue;
      for (const PartChange& part : list->parts) {
        could_tell = could_tell || part.change.noise.has_value();
        if (part.change.verdict != Verdict::kWorse) continue;
        const double net = part.net_change.value_or(0);
        const double time = part.change.base.value_or(0);
        const std::pair rank{part.is_cause, part.added_time};
        if (!is_over(condition, net * time, time) || rank <= most) continue;
        most = rank;
        answer = {Is::kHeld, fmt::format("{} takes {} longer", describe(list->subject, part, shorten),
                                         humanize(net, Unit::kShare))};
      }
    }
  }
  if (could_tell) return answer;
  return {Is::kUndecided,
          fmt::format("no {} was timed in {} steps of both runs", of_kernels ? "kernel" : "layer", kFewestSamples)};
}

Answer check_worse(const Conclusions& conclusions) {
  for (const Conclusion& conclusion : conclusions.list) {
    if (conclusion.is_change && conclusion.is_loss) return {Is::kHeld, conclusion.brief};
  }
  const bool has_spread = std::ranges::any_of(conclusions.list, [](const Conclusion& conclusion) {
    return conclusion.subject == "steps" && conclusion.verdict != Verdict::kUnknown;
  });
  if (has_spread && std::string_view(conclusions.verdict) != "unknown") return {};
  return {Is::kUndecided, "the steps are too few, or vary too much, to tell noise from change"};
}

}  // namespace

Gate::Gate(const std::vector<std::string>& arguments, const std::vector<Figure>& known)
    : conditions_(report::parse_conditions(arguments, "5%, 2ms or 4MiB on how much worse it may get")) {
  for (const Condition& condition : conditions_) {
    const auto figure = std::ranges::find(known, condition.name, &Figure::name);
    if (is_plain_word(condition)) {
      if (condition.limit) throw Error("--fail-on {} takes no limit", condition.name);
    } else if (is_of_parts(condition) || figure != known.end()) {
      check_limit(condition, figure == known.end() ? Unit::kNanos : figure->unit);
    } else {
      std::vector<std::string_view> names;
      names.reserve(known.size());
      for (const Figure& each : known) names.push_back(each.name);
      throw Error("--fail-on knows no '{}'; it takes {}, any_layer, any_kernel, worse and unreliable", condition.name,
                  fmt::join(names, ", "));
    }
  }
}

Gate::Outcome Gate::check(const Comparison& comparison, const Conclusions& conclusions, Shortener shorten) const {
  Outcome outcome;
  const auto damage = std::ranges::find(comparison.caveats, "error", &Caveat::severity);
  for (const Condition& condition : conditions_) {
    Answer answer;
    if (condition.name == "unreliable") {
      if (damage != comparison.caveats.end())
        answer = {Is::kHeld, fmt::format("the {} run is incomplete", damage->run)};
    } else if (condition.name == "worse") {
      answer = check_worse(conclusions);
    } else if (is_of_parts(condition)) {
      answer = check_parts(condition, comparison, shorten);
    } else {
      answer = check_figure(condition, *std::ranges::find(comparison.figures, condition.name, &Figure::name));
    }
    outcome.held = outcome.held || answer.is == Is::kHeld;
    outcome.undecided = outcome.undecided || answer.is == Is::kUndecided;
    const char* result = answer.is == Is::kHeld        ? "holds"
                         : answer.is == Is::kUndecided ? "cannot be decided"
                                                       : "passes";
    if (!answer.reason.empty())
      outcome.messages.push_back(fmt::format("--fail-on {} {}: {}", condition.text, result, answer.reason));
  }
  if (!conditions_.empty() && !outcome.held && damage != comparison.caveats.end())
    outcome.messages.emplace_back(
        "--fail-on is not conclusive, since a run is incomplete; add unreliable to fail on that");
  return outcome;
}

}  // namespace layertrace::diff
