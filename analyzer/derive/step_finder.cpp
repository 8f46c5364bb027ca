#include "analyzer/derive/step_finder.h"

#include <algorithm>

namespace layertrace::derive {

StepFinder::StepFinder(EventBus& bus, const Catalog& catalog, const RangeTree& tree, Nanos from)
    : bus_(bus), catalog_(catalog), tree_(tree), from_(from) {
  bus.on(this, &StepFinder::on_range);
}

void StepFinder::on_range(const RangeClosed& range) {
  Calls& calls = calls_[range.node];
  calls.total += range.end - range.start;
  for (RangeNodeId above = tree_[range.node].parent; above != RangeNodeId{}; above = tree_[above].parent) {
    if (tree_[above].repeats) return;
  }
  calls.list.push_back({range.start, range.end, !range.finished});
}

Nanos StepFinder::total_of(const Layer& layer) const {
  Nanos total = 0;
  for (const RangeNodeId member : layer.members) total += calls_.at(member).total;
  if (layer.members.empty()) {
    for (const Layer& child : layer.children) total += total_of(child);
  }
  return total;
}

std::size_t StepFinder::count_of(const Layer& layer) const {
  std::size_t count = 0;
  for (const RangeNodeId member : layer.members) count += calls_.at(member).list.size();
  return count;
}

void StepFinder::choose(const std::vector<Layer>& siblings, Candidate& best) const {
  Nanos repeating_total = 0;
  for (const Layer& layer : siblings) repeating_total += count_of(layer) == 1 ? 0 : total_of(layer);
  for (const Layer& layer : siblings) {
    if (layer.kind == LayerKind::kBlock) continue;
    if (!layer.repeats) choose(layer.children, best);
    if (count_of(layer) < 2) continue;
    const std::pair merit(layer.holds_blocks(), total_of(layer));
    if ((merit.first || merit.second * 2 > repeating_total) && merit > best.merit) best = {&layer, merit};
  }
}

void StepFinder::end_process() {
  const std::vector<Layer> roots =
      shape_layers(tree_, catalog_, [&](RangeNodeId node) { return calls_.contains(node); });
  Candidate best;
  choose(roots, best);
  Steps steps;
  if (best.layer != nullptr) {
    steps.name = best.layer->name;
    for (const RangeNodeId member : best.layer->members) {
      std::ranges::copy_if(calls_.at(member).list, std::back_inserter(steps.list),
                           [&](const Step& step) { return step.start >= from_; });
    }
    std::ranges::sort(steps.list, {}, &Step::start);
  }
  calls_.clear();
  bus_.publish(steps);
}

}  // namespace layertrace::derive
