#pragma once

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
    if (ticks < segments_[current_].ticks || ticks >= segments_[current_].end) seek(ticks);
    const Segment& segment = segments_[current_];
    return segment.time + scale(ticks - segment.ticks);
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

  Nanos scale(schema::Ticks ticks) const;
  void seek(schema::Ticks ticks);

  std::vector<Segment> segments_;
  std::size_t current_ = 0;
};

}  // namespace layertrace::capture
