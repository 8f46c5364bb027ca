#include "analyzer/capture/activity_player.h"

#include <algorithm>

#include "analyzer/capture/activity_events.h"
#include "analyzer/model/cuda_names.h"

namespace layertrace::capture {

ActivityPlayer::ActivityPlayer(ActivitySorter& sorter, const Definitions& ids, Catalog& catalog, Process& process,
                               Nanos next_stretch)
    : sorter_(sorter),
      ids_(ids),
      catalog_(catalog),
      process_(process),
      next_stretch_(next_stretch),
      stop_time_(process.gpu.stopped.value_or(ActivitySorter::kNever)) {
  for (const auto& [id, thread] : process.threads) {
    if (thread.tid) threads_[{*thread.tid, thread.first_event}] = id;
  }
}

void ActivityPlayer::play(Nanos time, const EventBus& bus) {
  for (;;) {
    const Nanos next_return = returning_.empty() ? ActivitySorter::kNever : returning_.top().time;
    next_time_ = std::min({next_return, stop_time_, sorter_.next_time()});
    if (next_time_ > time || next_time_ == ActivitySorter::kNever) return;
    if (next_time_ == next_return) {
      bus.publish(returning_.top());
      returning_.pop();
    } else if (next_time_ == stop_time_) {
      bus.publish(GpuTracingStopped{std::exchange(stop_time_, ActivitySorter::kNever)});
    } else if (const ActivitySorter::Item item = sorter_.take(); admit(item)) {
      publish(item, bus);
    }
  }
}

void ActivityPlayer::finish() { play(ActivitySorter::kNever, EventBus()); }

bool ActivityPlayer::admit(const ActivitySorter::Item& item) {
  const Stretch& stretch = process_.stretch;
  if (!stretch.is_late() && !stretch.is_cut()) return true;
  const schema::Row row = item.row();
  if (stretch.is_late() && item.span.start < process_.start) return false;
  if (stretch.is_cut() && item.span.start > process_.end) {
    // A step that was launched whole keeps all of its work. The ids count up, and wrap.
    const bool is_work = row.kind() >= schema::Kind::kGpuKernel && row.kind() <= schema::Kind::kGpuSet;
    if (!is_work || !last_call_ || item.span.start >= next_stretch_) return false;
    if (static_cast<std::int32_t>(row.as<schema::GpuSet>().place.correlation - *last_call_) > 0) return false;
  } else if (row.kind() == schema::Kind::kActivityCall) {
    const auto id = static_cast<std::uint32_t>(row.as<schema::ActivityCall>().correlation);
    if (!last_call_ || static_cast<std::int32_t>(id - *last_call_) > 0) last_call_ = id;
  }
  process_.events += schema::is_call(row.kind()) ? 1 : 0;
  return true;
}

void ActivityPlayer::publish(const ActivitySorter::Item& item, const EventBus& bus) {
  const schema::Row row = item.row();
  if (row.kind() == schema::Kind::kActivityCall) {
    begin_call(row.as<schema::ActivityCall>(), item.span, bus);
    return;
  }
  if (row.kind() == schema::Kind::kSynchronization && is_a_query(row.as<schema::Synchronization>())) return;
  if (!publish_activity(row, item.span, ids_, bus)) {
    unknown_kinds_.insert(row.kind());
  }
}

void ActivityPlayer::begin_call(const schema::ActivityCall& record, CuptiClock::Span span, const EventBus& bus) {
  const ThreadId id = thread_of(record.tid, span.start);
  const ApiCallBegan began{{span.start, id}, static_cast<Correlation>(record.correlation), span.duration};
  if (is_nested(record, span)) {
    --process_.events;
    if (began.correlation != last_calls_.at(record.tid).correlation) bus.publish(began);
    return;
  }
  const Nanos duration = span.duration.value_or(0);
  Thread& thread = process_.threads[id];
  if (thread.events++ == 0 || span.start < thread.first_event) thread.first_event = span.start;
  if (span.duration) thread.last_event = std::max(thread.last_event, span.start + duration);
  bus.publish(began);
  returning_.push(
      {{span.start + duration, id}, plain_name(record.function), duration, static_cast<std::int64_t>(record.error)});
}

/// A thread is in one call at a time, so one that lies within another is part of it.
bool ActivityPlayer::is_nested(const schema::ActivityCall& record, CuptiClock::Span span) {
  const OpenCall call{span.start + span.duration.value_or(0), record.span.start + record.span.duration,
                      static_cast<Correlation>(record.correlation),
                      catalog_[plain_name(record.function)].ends_with("Query")};
  const auto last = last_calls_.find(record.tid);
  if (last != last_calls_.end()) {
    // On both clocks, since either may have been adjusted in between.
    const bool overlaps = span.duration && span.start < last->second.end && record.span.start < last->second.cupti_end;
    // The call that started CUDA has no id, and only roughly the right times.
    const bool is_inside = overlaps && (call.cupti_end <= last->second.cupti_end || last->second.correlation == 0);
    if (is_inside || (call.correlation != 0 && call.correlation == last->second.correlation)) return true;
  }
  if (span.duration) last_calls_[record.tid] = call;
  return false;
}

/// CUPTI reports asking whether work is done as it reports waiting for that.
bool ActivityPlayer::is_a_query(const schema::Synchronization& record) const {
  return std::ranges::any_of(last_calls_, [&](const auto& entry) {
    return entry.second.is_query && entry.second.correlation == static_cast<Correlation>(record.correlation);
  });
}

ThreadId ActivityPlayer::thread_of(std::uint64_t tid, Nanos time) {
  const auto after = threads_.upper_bound({tid, time});
  if (after != threads_.begin() && std::prev(after)->first.first == tid) return std::prev(after)->second;
  if (after != threads_.end() && after->first.first == tid) return after->second;
  // It made no other call that is recorded.
  const auto id = static_cast<ThreadId>(schema::kActivityLane + threads_.size());
  process_.threads[id].tid = tid;
  return threads_[{tid, time}] = id;
}

NameId ActivityPlayer::plain_name(schema::StringId function) {
  NameId& name = plain_names_[function];
  if (name == NameId{}) name = catalog_.add(plain_function_name(catalog_[ids_.names[function]]));
  return name;
}

}  // namespace layertrace::capture
