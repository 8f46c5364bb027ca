#include "analyzer/capture/stream_clock.h"

#include <algorithm>

namespace layertrace::capture {

using schema::ClockReading;

/// Readings are good to some tens of nanoseconds, so those close together would give a poor rate.
std::vector<ClockReading> StreamClock::spaced_readings(const Stream& stream) {
  constexpr std::uint64_t kSpacingNs = 100'000'000;
  std::vector<ClockReading> all;
  for (const auto& [lane, chunks] : stream.lanes) {
    for (const Chunk& chunk : chunks) all.push_back(chunk.header.clock);
  }
  std::ranges::sort(all, {}, &ClockReading::ticks);

  std::vector<ClockReading> kept{{0, 0}};
  for (const ClockReading& reading : all) {
    if (reading.ticks <= kept.back().ticks || reading.ns <= kept.back().ns || reading.ns > kLongest) continue;
    // A reading too close to the last one kept takes its place, until that segment is long enough.
    const bool last_is_short = kept.size() > 1 && kept.back().ns - kept[kept.size() - 2].ns < kSpacingNs;
    if (last_is_short) kept.pop_back();
    kept.push_back(reading);
  }
  if (kept.size() > 2 && kept.back().ns - kept[kept.size() - 2].ns < kSpacingNs) kept.erase(kept.end() - 2);
  if (kept.size() == 1) kept.push_back({1, 1});
  return kept;
}

StreamClock::StreamClock(const Stream& stream, Nanos origin) {
  const std::vector<ClockReading> readings = spaced_readings(stream);
  for (std::size_t index = 1; index < readings.size(); ++index) {
    const ClockReading& from = readings[index - 1];
    const ClockReading& to = readings[index];
    const auto rate =
        static_cast<std::uint64_t>((static_cast<__uint128_t>(to.ns - from.ns) << 32U) / (to.ticks - from.ticks));
    segments_.push_back({from.ticks, to.ticks, origin + static_cast<Nanos>(from.ns), rate});
  }
  segments_.back().end = ~schema::Ticks{0};
  current_ = segments_.front();
}

void StreamClock::seek(schema::Ticks ticks) {
  current_ = *std::prev(std::ranges::upper_bound(segments_, ticks, {}, &Segment::ticks));
}

}  // namespace layertrace::capture
