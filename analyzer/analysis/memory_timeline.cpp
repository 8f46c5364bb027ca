#include "analyzer/analysis/memory_timeline.h"

namespace layertrace::analysis {

MemoryTimeline::MemoryTimeline(const Context& context) {
  context.bus.on<ProcessBegan>([this, window = context.window](const ProcessBegan& event) {
    constexpr Nanos kNarrowest = 100'000;  // or each of a script's many short processes would have all its rows
    process_ = &event.process;
    slices_ = derive::TimeSlices(event.process, window, kNarrowest);
    latest_ = {};
  });
}

MemoryTimeline::Row* MemoryTimeline::row_for(Space space, Nanos time) {
  const std::size_t slice = slices_.index(time);
  Row*& latest = latest_[index_of(space)];
  if (latest == nullptr || latest->start != slices_.start(slice))
    latest = &rows_.emplace_back(Row{process_, space, slices_.start(slice), slices_.end(slice)});
  return latest;
}

Table MemoryTimeline::table() const {
  return make_table<Row>(
      "memory_timeline", "Each of up to 200 equal slices of a process's time, and each space that changed in it.",
      rows_,
      {{"pid", Unit::kId, "The process.", [](const Row& row) { return row.process->pid; }},
       {"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.space)]; }},
       {"start_ns", Unit::kNanos, "Since the capture began.", &Row::start},
       {"duration_ns", Unit::kNanos, "The slice's length.", [](const Row& row) { return row.end - row.start; }},
       {"live_bytes", Unit::kBytes, "Held at its end, and so until the space's next row.", &Row::live},
       {"peak_bytes", Unit::kBytes, "The most held in it.", &Row::peak},
       {"allocations", Unit::kCount, "Blocks allocated in it.", &Row::allocations},
       {"allocated_bytes", Unit::kBytes, "Their sizes.", &Row::allocated},
       {"rank", Unit::kId, "Its process's, in a distributed job.", [](const Row& row) { return row.process->rank; }}});
}

}  // namespace layertrace::analysis
