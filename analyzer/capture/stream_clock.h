#pragma once

#include <algorithm>
#include <vector>

#include "analyzer/capture/stream.h"
#include "analyzer/model/ids.h"

namespace layertrace::capture {

/// Turns a stream's ticks into nanoseconds, by straight lines between the readings in its chunk headers. A later tick
/// never gives an earlier time.
class StreamClock {
 public:
  /// `origin` is the time of tick 0.
  StreamClock(const Stream& stream, Nanos origin);

  Nanos time(schema::Ticks ticks) {
    if (ticks < current_.ticks || ticks >= current_.end) seek(ticks);
    return current_.time + scale(ticks - current_.ticks);
  }

  /// At the rate of the last time asked for.
  Nanos duration(schema::Ticks ticks) const { return scale(ticks); }

 private:
  struct Segment {
    schema::Ticks ticks;
    schema::Ticks end;
    Nanos time;
    std::uint64_t rate;  // nanoseconds for each 2^32 ticks
  };

  // Nine years. It keeps sums of times from overflowing, whatever a file claims.
  static constexpr std::uint64_t kLongest = 1ULL << 58U;

  static std::vector<schema::ClockReading> spaced_readings(const Stream& stream);

  Nanos scale(schema::Ticks ticks) const {
    return static_cast<Nanos>(std::min<__uint128_t>(static_cast<__uint128_t>(ticks) * current_.rate >> 32U, kLongest));
  }

  void seek(schema::Ticks ticks);

  std::vector<Segment> segments_;
  Segment current_{};
};

}  // namespace layertrace::capture
