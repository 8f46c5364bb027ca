#pragma once

#include <map>
#include <queue>
#include <set>

#include "analyzer/capture/activity_sorter.h"
#include "analyzer/capture/definitions.h"
#include "analyzer/model/event_bus.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::capture {

/// Publishes what CUPTI and NVML told of a process, a little at a time, between the events of its threads.
class ActivityPlayer {
 public:
  /// It credits each CUDA call to its thread in `process`, and takes off the count those that lie inside another.
  /// For a stretch it plays and counts only that stretch's records, of which none is as late as `next_stretch`.
  ActivityPlayer(ActivitySorter& sorter, const Definitions& ids, Catalog& catalog, Process& process,
                 Nanos next_stretch);

  /// Publishes all that happened up to `time`.
  void play_until(Nanos time, const EventBus& bus) {
    if (time >= next_time_) play(time, bus);
  }

  Nanos next_time() const { return next_time_; }

  /// Only counts the rest.
  void finish();

  const std::set<schema::Kind>& unknown_kinds() const { return unknown_kinds_; }

 private:
  struct OpenCall {
    Nanos end;
    std::uint64_t cupti_end;
    Correlation correlation;
    bool is_query;
  };
  struct EndsLater {
    bool operator()(const ApiCall& first, const ApiCall& second) const { return first.time > second.time; }
  };

  void play(Nanos time, const EventBus& bus);
  bool admit(const ActivitySorter::Item& item);
  void publish(const ActivitySorter::Item& item, const EventBus& bus);
  void begin_call(const schema::ActivityCall& record, CuptiClock::Span span, const EventBus& bus);
  bool is_nested(const schema::ActivityCall& record, CuptiClock::Span span);
  bool is_a_query(const schema::Synchronization& record) const;
  ThreadId thread_of(std::uint64_t tid, Nanos time);
  NameId plain_name(schema::StringId function);

  ActivitySorter& sorter_;
  const Definitions& ids_;
  Catalog& catalog_;
  Process& process_;
  Nanos next_time_ = 0;
  Nanos next_stretch_;
  std::optional<std::uint32_t> last_call_;  // the highest correlation of the stretch
  Nanos stop_time_;
  std::priority_queue<ApiCall, std::vector<ApiCall>, EndsLater> returning_;
  HashMap<std::uint64_t, OpenCall> last_calls_;                  // by tid
  std::map<std::pair<std::uint64_t, Nanos>, ThreadId> threads_;  // by tid and start, since tids are reused
  HashMap<schema::StringId, NameId> plain_names_;
  std::set<schema::Kind> unknown_kinds_;
};

}  // namespace layertrace::capture
