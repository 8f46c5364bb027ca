#include "analyzer/derive/range_tracker.h"

#include <algorithm>

#include "analyzer/derive/numbered_name.h"

namespace layertrace::derive {

using What = RangeIrregularity::What;

RangeTracker::RangeTracker(EventBus& bus, const Catalog& catalog, RangeTree& tree, Nanos from)
    : bus_(bus), catalog_(catalog), tree_(tree), from_(from) {
  bus.on(this, &RangeTracker::on_begin);
  bus.on(this, &RangeTracker::on_end);
}

void RangeTracker::on_begin(const RangeBegin& event) {
  ThreadState& thread = threads_[event.thread];
  OpenRange* parent = thread.open.empty() ? nullptr : &thread.open.back();
  if (parent != nullptr && are_peers(*parent, event)) parent = find(parent->parent_serial);
  if (parent != nullptr && parent->depth == kMaxDepth) {
    thread.pushes_ignored += event.id == 0 ? 1 : 0;
    return bus_.publish(RangeIrregularity{What::kTooDeep});
  }

  const RangeNodeId node = tree_.child(parent == nullptr ? RangeNodeId{} : parent->node, event.domain, event.name);
  if (!entered_.try_emplace(node, true).second) tree_.mark_repeating(node);
  if (parent != nullptr && parent->open_children++ == 0) add_self_time(*parent, event.time);
  const auto range = thread.open.insert(thread.open.end(), {.serial = ++last_serial_,
                                                            .parent_serial = parent == nullptr ? 0 : parent->serial,
                                                            .id = event.id,
                                                            .node = node,
                                                            .thread = event.thread,
                                                            .depth = parent == nullptr ? 1 : parent->depth + 1,
                                                            .start = event.time,
                                                            .alone_since = event.time});
  by_serial_[range->serial] = range;
  if (event.id != 0) by_id_[event.id] = range;
}

void RangeTracker::on_end(const RangeEnd& event) {
  if (event.id != 0) {
    if (const auto found = by_id_.find(event.id); found != by_id_.end()) return close(found->second, event.time, true);
  } else {
    ThreadState& thread = threads_[event.thread];
    if (thread.pushes_ignored > 0) {
      --thread.pushes_ignored;
      return;
    }
    const auto found = std::find_if(thread.open.rbegin(), thread.open.rend(), [&](const OpenRange& range) {
      return range.id == 0 && tree_[range.node].domain == event.domain;
    });
    if (found != thread.open.rend()) return close(std::prev(found.base()), event.time, true);
  }
  bus_.publish(RangeIrregularity{What::kEndWithoutBegin});
}

RangeTracker::OpenRange* RangeTracker::find(std::uint64_t serial) {
  const auto found = by_serial_.find(serial);
  return found == by_serial_.end() ? nullptr : &*found->second;
}

bool RangeTracker::are_peers(const OpenRange& open, const RangeBegin& event) const {
  if (open.id == 0 || event.id == 0) return false;
  const NameId name = tree_[open.node].name;
  if (name == event.name) return true;
  const auto first = split_number(catalog_[name]);
  const auto second = split_number(catalog_[event.name]);
  return first && second && first->pattern == second->pattern;
}

void RangeTracker::add_self_time(OpenRange& range, Nanos until) const {
  range.self += std::max(until, from_) - std::max(range.alone_since, from_);
}

void RangeTracker::close(Handle range, Nanos time, bool finished) {
  if (range->open_children == 0) add_self_time(*range, time);
  OpenRange* parent = find(range->parent_serial);
  if (parent != nullptr && --parent->open_children == 0) parent->alone_since = time;
  if (parent == nullptr && range->parent_serial != 0) bus_.publish(RangeIrregularity{What::kOutlivedParent});
  bus_.publish(RangeClosed{range->node, range->start, time, range->self, finished});
  by_serial_.erase(range->serial);
  if (range->id != 0) by_id_.erase(range->id);
  threads_[range->thread].open.erase(range);
}

void RangeTracker::end_process(Nanos time) {
  for (auto& [id, thread] : threads_) {
    while (!thread.open.empty()) close(std::prev(thread.open.end()), std::max(time, thread.open.back().start), false);
  }
  threads_.clear();
  entered_.clear();
}

}  // namespace layertrace::derive
