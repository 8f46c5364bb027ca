#include "analyzer/analysis/layer_memory.h"

#include <algorithm>

namespace layertrace::analysis {

LayerMemory::LayerMemory(const Context& context) : context_(context) {
  context.bus.on<derive::BlockAllocated>([this](const auto& block) { on_allocated(block); });
  context.bus.on<derive::BlockReleased>([this](const auto& block) { on_released(block); });
  context.bus.on(this, &LayerMemory::on_entered);
  context.bus.on(this, &LayerMemory::on_left);
  context.bus.on<ProcessEnded>([this](const ProcessEnded& event) {
    is_followed_[index_of(Space::kHost)] |= event.process.recorded.heap;
    is_followed_[index_of(Space::kDevice)] |= event.process.recorded.gpu && !event.process.imported;
    is_heap_sampled_ |= event.process.heap_sample_bytes != 0;
    threads_.clear();
  });
}

inline void LayerMemory::on_allocated(const derive::BlockAllocated& block) {
  is_followed_[index_of(block.space)] = true;
  if (!context_.covers(block.time)) return;
  Counter& counter = threads_[block.thread].now[index_of(block.space)];
  counter.allocated += block.size;
  counter.level += static_cast<std::int64_t>(block.size);
  counter.high = std::max(counter.high, counter.level);
}

inline void LayerMemory::on_released(const derive::BlockReleased& block) {
  if (block.thread && context_.covers(block.time))
    threads_[*block.thread].now[index_of(block.space)].level -= static_cast<std::int64_t>(block.size);
}

void LayerMemory::on_entered(const derive::RangeEntered& event) {
  ThreadState& thread = threads_[event.thread];
  thread.at_beginnings.emplace_back(event.node, thread.now);
  for (Counter& counter : thread.now) counter.high = counter.level;
}

void LayerMemory::on_left(const derive::RangeLeft& event) {
  auto& [now, open] = threads_[event.thread];
  const auto range =
      std::find_if(open.rbegin(), open.rend(), [&](const auto& each) { return each.first == event.node; });
  if (range == open.rend()) return;
  auto* usage = event.timing != Timing::kUntimed && context_.covers(event.time) ? &layers_[event.node] : nullptr;
  for (std::size_t space = 0; space < now.size(); ++space) {
    const Counter& before = range->second[space];
    // Ranges that outlive it hold the highs that it had before they began.
    std::int64_t high = now[space].high;
    for (auto inner = open.rbegin(); inner != range; ++inner) high = std::max(high, inner->second[space].high);
    if (usage != nullptr) {
      (*usage)[space].allocated += now[space].allocated - before.allocated;
      (*usage)[space].peak =
          std::max((*usage)[space].peak.value_or(0), static_cast<std::uint64_t>(high - before.level));
    }
    std::int64_t& outer_high = range == open.rbegin() ? now[space].high : std::prev(range)->second[space].high;
    outer_high = std::max(outer_high, before.high);
  }
  open.erase(std::prev(range.base()));
}

LayerMemory::Figures LayerMemory::of(const derive::Layer& layer, const std::vector<const Figures*>& children) const {
  Figures figures;
  const auto found = layers_.find(layer.range);
  for (std::size_t space = 0; space < figures.size(); ++space) {
    if (found != layers_.end() && is_followed_[space]) figures[space] = found->second[space];
    if (!layer.only_gathers()) continue;
    for (const Figures* child : children) {
      const std::optional<Usage>& part = (*child)[space];
      const Usage sum = figures[space].value_or(Usage());
      if (part) figures[space] = {sum.allocated + part->allocated, std::max(sum.peak, part->peak)};
    }
  }
  // One sample stands for an interval's bytes, however little a call took.
  if (std::optional<Usage>& heap = figures[index_of(Space::kHost)]; heap && is_heap_sampled_) heap->peak.reset();
  return figures;
}

}  // namespace layertrace::analysis
