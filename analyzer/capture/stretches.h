#pragma once

// A stream whose recording paused is reported as one process for each stretch between its pauses. Blocks, ranges and
// counters are then never followed across a pause, just as they are not across an exec.

#include <limits>
#include <vector>

#include "analyzer/capture/circumstances.h"
#include "analyzer/capture/row_reader.h"
#include "analyzer/capture/stream_clock.h"

namespace layertrace::capture {

/// What a flight recorder has overwritten: nothing after `time`, and `calls` before it.
struct Horizon {
  schema::Ticks time = 0;
  std::uint64_t calls = 0;
};

Horizon horizon_of(const Stream& stream, const Circumstances& circumstances);

/// Times here are since the stream began.
struct Span {
  static constexpr Nanos kEndless = std::numeric_limits<Nanos>::max();

  bool is_whole() const { return began == Edge::kNone && ended == Edge::kNone; }

  Nanos from = 0;
  Nanos to = kEndless;
  Edge began = Edge::kNone;
  Edge ended = Edge::kNone;
  Nanos next_from = kEndless;
  Nanos next_to = kEndless;
};

/// In order. None if nothing was recorded, or none of it is left. `length` is the time of the stream's last record.
std::vector<Span> find_spans(const Stream& stream, const Circumstances& circumstances, Nanos length);

/// Why the stream ends in a pause, if it does.
Edge last_edge(const Circumstances& circumstances);

/// The chunks that may hold a span's events.
Stream chunks_of(const Stream& stream, const Span& span);

/// Gives a process the counts and times of its threads' calls between its start and its end. Those of CUPTI's records
/// are left to ActivityPlayer.
void count_calls(const Stream& chunks, StreamClock& clock, RowReader& reader, Process& process);

}  // namespace layertrace::capture
