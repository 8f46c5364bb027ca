#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/time_slices.h"

namespace layertrace::analysis {

/// Each space's live bytes over time.
class MemoryTimeline {
 public:
  explicit MemoryTimeline(const Context& context);

  /// Call with what the space holds before and after a change, within the window.
  void change(Space space, Nanos time, std::uint64_t before, std::uint64_t after, std::uint32_t allocations) {
    Row* row = latest_[index_of(space)];
    if (row == nullptr || time >= row->end) [[unlikely]] {
      row = row_for(space, time);
    }
    row->live = after;
    row->peak = std::max({row->peak, before, after});
    if (allocations == 0) return;
    row->allocations += allocations;
    row->allocated += after - before;
  }

  Table table() const;

 private:
  struct Row {
    const Process* process;
    Space space;
    Nanos start;
    Nanos end;
    std::uint64_t live = 0;
    std::uint64_t peak = 0;
    std::uint64_t allocations = 0;
    std::uint64_t allocated = 0;
  };

  Row* row_for(Space space, Nanos time);

  const Process* process_ = nullptr;
  derive::TimeSlices slices_;
  std::array<Row*, kSpaceNames.size()> latest_{};
  std::deque<Row> rows_;
};

}  // namespace layertrace::analysis
