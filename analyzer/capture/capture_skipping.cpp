// Reading only the surroundings of a window.

#include <algorithm>

#include "analyzer/capture/capture.h"

namespace layertrace::capture {
namespace {

/// Where a stream's calls lie in time, as nearly as its chunks' headers tell.
class CallIndex {
 public:
  CallIndex(const Stream& stream, StreamClock& clock) {
    for (const auto& [lane, chunks] : stream.lanes) {
      for (const Chunk& chunk : chunks) marks_.push_back({clock.time(chunk.header.last_time), chunk.header.calls});
    }
    std::ranges::sort(marks_, {}, &Mark::time);
    for (std::size_t index = 1; index < marks_.size(); ++index) marks_[index].calls += marks_[index - 1].calls;
  }

  std::uint64_t calls_before(Nanos time) const {
    const auto later = std::ranges::lower_bound(marks_, time, {}, &Mark::time);
    return later == marks_.begin() ? 0 : std::prev(later)->calls;
  }

  /// When so many had been made. None if they never were.
  std::optional<Nanos> time_of(std::uint64_t calls) const {
    const auto mark = std::ranges::lower_bound(marks_, calls, {}, &Mark::calls);
    return mark == marks_.end() ? std::nullopt : std::optional(mark->time);
  }

 private:
  struct Mark {
    Nanos time;
    std::uint64_t calls;
  };

  std::vector<Mark> marks_;
};

}  // namespace

void Capture::skip_to(Window window, std::optional<Nanos> lead_in) {
  constexpr std::uint64_t kMostToRead = 20'000'000;
  constexpr std::uint64_t kLeadIn = 1'000'000;
  // Only its end shows that a range began before the lead-in.
  constexpr std::uint64_t kLeadOut = 4'000'000;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    if (window.from <= unplayed_[index].start || unplayed_[index].end < window.from) continue;
    const CallIndex calls(chunks(index), clocks_[parts_[index].stream]);
    const std::optional<Nanos> end = calls.time_of(calls.calls_before(window.to) + kLeadOut);
    if (lead_in) {
      narrow(index, window.from - *lead_in, end);
      continue;
    }
    const std::uint64_t before = calls.calls_before(window.from);
    const std::pair whole(parts_[index], unplayed_[index]);
    for (std::uint64_t length = kLeadIn; before > kMostToRead && length < before; length *= 8) {
      narrow(index, std::min(calls.time_of(before - length).value_or(0), window.from), end);
      if (!has_cut_range_after(index, window.from)) break;
      std::tie(parts_[index], unplayed_[index]) = whole;
      processes_[index] = unplayed_[index];
      latest_onnx_timeline_.reset();
    }
  }
}

void Capture::narrow(std::size_t index, Nanos start, std::optional<Nanos> end) {
  Part& part = parts_[index];
  Process& process = unplayed_[index];
  if (start <= process.start) return;
  process.start = start;
  process.stretch.began = part.span.began = Edge::kSkipped;
  part.span.from = start - starts_[part.stream];
  if (end && *end < process.end) {
    part.span.ended = Edge::kSkipped;
    part.span.next_to = part.span.to = *end - starts_[part.stream];
  }
  part.chunks = chunks_of(inventory_.streams[part.stream], part.span);
  part.cut_ranges.reset();
  count_calls(*part.chunks, clocks_[part.stream], reader_, process);
  processes_[index] = process;
  latest_onnx_timeline_.reset();
}

bool Capture::has_cut_range_after(std::size_t index, Nanos time) {
  find_cut_ranges(index);
  const Part& part = parts_[index];
  return part.cut_ranges && std::ranges::any_of(*part.cut_ranges, [&](const auto& thread_and_end) {
           return starts_[part.stream] + thread_and_end.second >= time;
         });
}

}  // namespace layertrace::capture
