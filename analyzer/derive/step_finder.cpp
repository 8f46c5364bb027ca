#include "analyzer/derive/step_finder.h"

#include <algorithm>

#include "analyzer/derive/range_names.h"
#include "analyzer/model/events.h"

namespace layertrace::derive {

StepFinder::StepFinder(EventBus& bus, const RangeTree& tree) : tree_(tree) { bus.on(this, &StepFinder::on_range); }

void StepFinder::on_range(const RangeClosed& range) {
  Calls& calls = calls_[range.node];
  ++calls.count;
  calls.total += range.end - range.start;
  for (RangeNodeId above = tree_[range.node].parent; above != RangeNodeId{}; above = tree_[above].parent) {
    if (const auto found = calls_.find(above); found != calls_.end() && found->second.count > 1) return;
  }
  calls.list.push_back({range.start, range.end, !range.finished, range.thread});
}

Nanos StepFinder::repeating_time(const Layer& layer) const {
  if (!layer.only_gathers()) return calls_.at(layer.range).count > 1 ? calls_.at(layer.range).total : 0;
  Nanos total = 0;
  for (const Layer& block : layer.children) total += repeating_time(block);
  return total;
}

void StepFinder::choose(const std::vector<Layer>& siblings, Candidate& best) const {
  Nanos at_this_level = 0;
  for (const Layer& layer : siblings) at_this_level += names_set_up(layer.name) ? 0 : repeating_time(layer);
  for (const Layer& layer : siblings) {
    if (layer.kind == LayerKind::kBlock || layer.only_gathers() || names_set_up(layer.name)) continue;
    if (tree_.catalog()[layer.domain] == kOperatorDomain) continue;
    const Calls& calls = calls_.at(layer.range);
    if (calls.count == 1) {
      choose(layer.children, best);
      continue;
    }
    const Candidate candidate{&layer, {layer.holds_blocks(), names_a_step(layer.name), calls.total}};
    const bool is_plausible = layer.holds_blocks() || calls.total * (names_a_step(layer.name) ? 10 : 2) > at_this_level;
    if (is_plausible && candidate.merit > best.merit) best = candidate;
  }
}

Steps StepFinder::steps() const {
  const std::vector<Layer> roots = shape_layers(tree_, [&](RangeNodeId node) { return calls_.contains(node); });
  Candidate best;
  choose(roots, best);
  if (best.layer == nullptr) return {};
  Steps steps{best.layer->name, calls_.at(best.layer->range).list};
  std::ranges::sort(steps.list, {}, &Step::start);
  steps.share_if_one_thread();
  return steps;
}

}  // namespace layertrace::derive
