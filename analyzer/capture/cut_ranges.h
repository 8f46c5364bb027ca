#pragma once

#include <map>
#include <set>
#include <vector>

#include "analyzer/model/event_bus.h"
#include "analyzer/model/events.h"

namespace layertrace::capture {

/// A recording that begins late may begin inside ranges. What lies in those would seem to be outermost: the rest of
/// a step's layers would stand beside the steps. This looks ahead for how much of each thread's ranges to pass over.
///
/// An end with no beginning shows that all before it was inside something. That part is passed over if its ranges
/// are mostly ones that have a parent elsewhere. Otherwise the lost range is one around the whole run, and they stay.
class CutRanges {
 public:
  explicit CutRanges(EventBus& bus);

  /// For each thread that has any, the time up to which its ranges are to be passed over.
  std::map<ThreadId, Nanos> ends() const;

 private:
  using Name = std::pair<NameId, NameId>;

  struct Part {
    Nanos end = 0;
    std::map<Name, Nanos> outermost;  // with their time
  };
  struct ThreadState {
    std::vector<RangeBegin> open;
    std::vector<Part> parts{1};  // each but the last is ended by an end with no beginning
  };

  void on_begin(const RangeBegin& range);
  void on_end(const RangeEnd& end);

  std::map<ThreadId, ThreadState> threads_;
  std::map<std::uint64_t, ThreadId> threads_by_id_;
  std::set<Name> nested_;
};

}  // namespace layertrace::capture
