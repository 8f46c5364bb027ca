#include "analyzer/analysis/cpu_attribution.h"

#include "analyzer/model/library_events.h"

namespace layertrace::analysis {

using derive::RangeNodeId;

CpuAttribution::CpuAttribution(const Context& context) : context_(context) {
  EventBus& bus = context.bus;
  bus.on<ProcessBegan>([this](const ProcessBegan& event) {
    is_sampled_ = false;
    threads_.clear();
    busy_.clear();
    leaders_.clear();
    for (const auto& [id, thread] : event.process.threads) {
      if (thread.tid) threads_[{*thread.tid, thread.first_event}] = id;
    }
  });
  bus.on<CpuSamplingWanted>([this](const CpuSamplingWanted& /*event*/) { is_sampled_ = true; });
  bus.on<derive::RangeEntered>([this](const derive::RangeEntered& event) {
    if (is_sampled_ && busy_[event.thread].ranges++ == 0) leaders_.insert(event.thread);
  });
  bus.on<derive::RangeLeft>([this](const derive::RangeLeft& event) {
    if (!is_sampled_) return;
    --busy_[event.thread].ranges;
    forget_if_idle(event.thread);
  });
  bus.on<LibraryBegin>([this](const LibraryBegin& event) {
    if (!is_sampled_ || context_.open_ranges.inferred().next_turn(event.thread, event.time) == nullptr) return;
    busy_[event.thread].call_began = event.time;
    leaders_.insert(event.thread);
  });
  bus.on<LibraryEnd>([this](const LibraryEnd& event) {
    if (!is_sampled_) return;
    busy_[event.thread].call_began.reset();
    forget_if_idle(event.thread);
  });
}

void CpuAttribution::forget_if_idle(ThreadId thread) {
  if (const Busy& busy = busy_[thread]; busy.ranges <= 0 && !busy.call_began) busy_.erase(thread);
}

CpuAttribution::Layer CpuAttribution::of(const CpuSample& sample) const {
  if (const auto thread = thread_of(sample); thread && leaders_.contains(*thread)) {
    const auto busy = busy_.find(*thread);
    return {busy == busy_.end() ? RangeNodeId{} : place_of(*thread, busy->second), false};
  }
  // A worker could be serving any of the threads that are in a layer.
  std::optional<RangeNodeId> shared;
  for (const auto& [thread, busy] : busy_) {
    const RangeNodeId place = place_of(thread, busy);
    shared = shared ? context_.ranges.common_parent(*shared, place) : place;
  }
  const RangeNodeId node = shared.value_or(RangeNodeId{});
  return {node, node != RangeNodeId{}};
}

std::optional<ThreadId> CpuAttribution::thread_of(const CpuSample& sample) const {
  const auto after = threads_.upper_bound({sample.tid, sample.time});
  if (after == threads_.begin() || std::prev(after)->first.first != sample.tid) return {};
  return std::prev(after)->second;
}

// An inferred layer is made of calls, so what a thread does between them is left to the range around it.
RangeNodeId CpuAttribution::place_of(ThreadId thread, const Busy& busy) const {
  const RangeNodeId range = context_.open_ranges.innermost(thread);
  const auto* turn = busy.call_began ? context_.open_ranges.inferred().next_turn(thread, *busy.call_began) : nullptr;
  return turn != nullptr && turn->anchor == range ? turn->layer : range;
}

}  // namespace layertrace::analysis
