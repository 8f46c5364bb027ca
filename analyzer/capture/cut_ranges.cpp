#include "analyzer/capture/cut_ranges.h"

#include <algorithm>

namespace layertrace::capture {
namespace {

// A program may push without popping, or the reverse, in a loop.
constexpr std::size_t kDeepest = 128;

}  // namespace

CutRanges::CutRanges(EventBus& bus) {
  bus.on(this, &CutRanges::on_begin);
  bus.on(this, &CutRanges::on_end);
}

void CutRanges::on_begin(const RangeBegin& range) {
  std::vector<RangeBegin>& open = threads_[range.thread].open;
  if (!open.empty()) nested_.emplace(range.domain, range.name);
  if (open.size() == kDeepest) return;
  open.push_back(range);
  if (range.id != 0) threads_by_id_[range.id] = range.thread;
}

void CutRanges::on_end(const RangeEnd& end) {
  const auto owner = threads_by_id_.extract(end.id);
  ThreadState& thread = threads_[owner ? owner.mapped() : end.thread];
  const auto range = std::find_if(thread.open.rbegin(), thread.open.rend(), [&](const RangeBegin& open) {
    return open.id == end.id && (end.id != 0 || open.domain == end.domain);
  });
  if (range != thread.open.rend()) {
    // A scope that was not timed still counts for something.
    if (range + 1 == thread.open.rend())
      thread.parts.back().outermost[{range->domain, range->name}] += end.time - range->time + 1;
    thread.open.erase(std::next(range).base());
  } else if (thread.open.empty() && thread.parts.size() < kDeepest) {
    thread.parts.back().end = end.time;
    thread.parts.emplace_back();
  }
}

std::map<ThreadId, Nanos> CutRanges::ends() const {
  std::map<ThreadId, Nanos> ends;
  for (const auto& [id, thread] : threads_) {
    for (const Part& part : thread.parts) {
      Nanos nested_less_others = 0;
      for (const auto& [name, time] : part.outermost) nested_less_others += nested_.contains(name) ? time : -time;
      if (nested_less_others > 0 && &part != &thread.parts.back()) ends[id] = part.end;
    }
  }
  return ends;
}

}  // namespace layertrace::capture
