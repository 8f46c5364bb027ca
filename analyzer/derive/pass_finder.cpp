#include "analyzer/derive/pass_finder.h"

#include <algorithm>
#include <span>

#include "analyzer/derive/distribution.h"

namespace layertrace::derive {
namespace {

/// Whether it takes twice as long as later passes that have at least as much to do.
bool is_cold(const Step& pass, std::span<const Step> later) {
  constexpr std::size_t kMostCompared = 1000;
  std::vector<Nanos> durations;
  for (const Step& other : later.first(std::min(later.size(), kMostCompared))) {
    if (!other.partial && other.phase == pass.phase && other.tokens >= pass.tokens)
      durations.push_back(other.duration());
  }
  return !durations.empty() && pass.duration() >= 2 * median_of(std::move(durations));
}

/// A prompt from which nothing is generated, perhaps tried twice, before a longer one. The pieces of one long prompt do
/// not grow.
bool is_a_trial(const Step& pass, std::span<const Step> later) {
  if (pass.phase != Phase::kPrefill) return false;
  for (const Step& next : later.first(std::min<std::size_t>(later.size(), 2))) {
    if (next.phase != Phase::kPrefill || next.tokens != pass.tokens)
      return next.phase == Phase::kPrefill && next.tokens > pass.tokens;
  }
  return false;
}

/// For one model's passes, in order.
void settle_phases(std::span<Step> passes) {
  const bool decodes = std::ranges::any_of(passes, [](const Step& pass) { return pass.phase == Phase::kDecode; });
  if (!decodes) {
    for (Step& pass : passes) pass.phase = passes.size() == 1 ? Phase::kUnknown : Phase::kSteady;
  }
  for (std::size_t index = 0; index < passes.size(); ++index) {
    const std::span later = passes.subspan(index + 1);
    const bool is_like_first = passes[index].tokens == passes.front().tokens;
    if (!is_cold(passes[index], later) && !(is_like_first && is_a_trial(passes[index], later))) break;
    passes[index].phase = Phase::kWarmUp;
  }
}

/// Returns whether the steps hold most of the passes' time. A step whose passes differ has no one phase.
bool describe_by_passes(Steps& marked, const std::vector<Step>& passes) {
  Nanos inside_less_outside = 0;
  std::vector<bool> has_pass(marked.list.size());
  for (const Step& pass : passes) {
    const std::optional<std::size_t> index = marked.find(pass.start, pass.thread);
    const bool is_inside = index && pass.end <= marked.list[*index].end;
    inside_less_outside += is_inside ? pass.duration() : -pass.duration();
    if (!is_inside) continue;
    Step& step = marked.list[*index];
    step.phase = !has_pass[*index] || step.phase == pass.phase ? pass.phase : Phase::kUnknown;
    if (pass.tokens) step.tokens = step.tokens.value_or(0) + *pass.tokens;
    has_pass[*index] = true;
  }
  return inside_less_outside > 0;
}

}  // namespace

PassFinder::PassFinder(EventBus& bus, const RangeTree& tree, const RangeTracker& ranges)
    : tree_(tree), ranges_(ranges) {
  bus.on(this, &PassFinder::on_tokens);
  bus.on(this, &PassFinder::on_range);
}

void PassFinder::on_tokens(const PassTokens& event) {
  const RangeNodeId scope = ranges_.innermost_scope(event.thread);
  const RangeNodeId pass = tree_.pass_of(scope);
  if (pass != RangeNodeId{} && (scope == pass || !tokens_.contains(event.thread))) tokens_[event.thread] = event;
}

void PassFinder::on_range(const RangeClosed& range) {
  if (!range.thread || !tree_.is_pass(range.node) || tree_.pass_of(range.node) != range.node) return;
  Step pass{range.start, range.end, !range.finished, range.thread, Phase::kSteady};
  if (const auto said = tokens_.find(*range.thread); said != tokens_.end()) {
    pass.tokens = said->second.tokens;
    pass.phase = phase_of(said->second);
    tokens_.erase(said);
  }
  if (range.timed) models_[std::string(tree_[range.node].name)].push_back(pass);
}

Steps PassFinder::steps(Steps marked) const {
  if (models_.empty()) return marked;
  Steps passes{"pass"};
  for (auto [name, list] : models_) {
    std::ranges::stable_sort(list, {}, &Step::start);
    settle_phases(list);
    for (Step& pass : list) pass.pass = passes.pass_names.size();
    passes.pass_names.push_back(name);
    passes.list.insert(passes.list.end(), list.begin(), list.end());
  }
  std::ranges::stable_sort(passes.list, {}, &Step::start);
  if (!models_.contains(marked.name) && describe_by_passes(marked, passes.list)) return marked;
  passes.share_if_one_thread();
  return passes;
}

}  // namespace layertrace::derive
