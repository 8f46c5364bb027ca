#include "analyzer/capture/stretches.h"

#include <algorithm>

#include "analyzer/model/input_limits.h"

namespace layertrace::capture {
namespace {

// Each stretch costs a pass over its stream's index.
constexpr InputLimit kSwitches{20'000, "has a process whose recording started or stopped more than {} times"};

Edge edge_of(const schema::Switch& turn) {
  switch (turn.cause) {
    case schema::SwitchCause::kSchedule: return Edge::kSchedule;
    case schema::SwitchCause::kSizeCap: return Edge::kSizeCap;
    case schema::SwitchCause::kSlowOutput: return Edge::kSlowOutput;
    default: return Edge::kRequest;
  }
}

/// Of several switches the same way, the first.
std::vector<schema::Switch> turns_in(const Circumstances& circumstances) {
  std::vector<schema::Switch> turns;
  for (const schema::Switch& turn : circumstances.switches) {
    if ((turn.on != 0) == (turns.size() % 2 == 1)) turns.push_back(turn);
  }
  return turns;
}

}  // namespace

Horizon horizon_of(const Stream& stream, const Circumstances& circumstances) {
  if (circumstances.choices.kept_bytes == 0) return {};
  const auto order = [](const schema::ChunkHeader& header) {
    return std::pair(header.calls_before, header.clock.ticks);
  };
  const schema::ChunkHeader* oldest = nullptr;
  bool lacks_a_start = false;
  for (const auto& [lane, chunks] : stream.lanes) {
    if (lane == schema::kDefinitionLane) continue;
    const schema::ChunkHeader& first = chunks.front().header;
    lacks_a_start = lacks_a_start || first.records_before != 0;
    if (oldest == nullptr || order(first) < order(*oldest)) oldest = &first;
  }
  if (oldest == nullptr || (!lacks_a_start && oldest->calls_before == 0)) return {};
  // Whatever it overwrote had been written before it was, however late a quiet thread wrote its block.
  return {std::max<schema::Ticks>(oldest->clock.ticks, 1), oldest->calls_before};
}

std::vector<Span> find_spans(const Stream& stream, const Circumstances& circumstances, Nanos length) {
  const Horizon horizon = horizon_of(stream, circumstances);
  std::vector<Span> spans(1);
  if (circumstances.switches.empty() && horizon.time == 0) return spans;

  kSwitches.enforce(circumstances.switches.size(), stream.file_name);
  StreamClock clock(stream, 0);
  Nanos latest = 0;
  for (const schema::Switch& turn : turns_in(circumstances)) {
    latest = std::clamp(clock.time(turn.time), latest, length);
    if (turn.on != 0) {
      spans.push_back({.from = latest, .began = edge_of(turn)});
    } else {
      spans.back().to = latest;
      spans.back().ended = edge_of(turn);
    }
  }
  const Nanos kept_from = std::min(clock.time(horizon.time), length);
  std::erase_if(spans, [&](const Span& span) { return span.to <= std::max(span.from, kept_from); });
  if (!spans.empty() && spans.front().from < kept_from) {
    spans.front().from = kept_from;
    spans.front().began = Edge::kOverwritten;
  }
  for (std::size_t index = 1; index < spans.size(); ++index) {
    spans[index - 1].next_from = spans[index].from;
    spans[index - 1].next_to = spans[index].to;
  }
  return spans;
}

Edge last_edge(const Circumstances& circumstances) {
  const std::vector<schema::Switch> turns = turns_in(circumstances);
  return turns.size() % 2 == 1 ? edge_of(turns.back()) : Edge::kNone;
}

Stream chunks_of(const Stream& stream, const Span& span) {
  constexpr Nanos kLatestDelivery = 60'000'000'000;
  StreamClock clock(stream, 0);
  Stream part{.file_name = stream.file_name};
  for (const auto& [lane, chunks] : stream.lanes) {
    for (const Chunk& chunk : chunks) {
      if (lane == schema::kDefinitionLane || clock.time(chunk.header.last_time) < span.from) continue;
      const Nanos first = clock.time(chunk.header.first_time);
      const bool may_be_late =
          lane == schema::kActivityLane && (first <= span.next_to || first - span.to < kLatestDelivery);
      if (first <= span.to || may_be_late) part.lanes[lane].push_back(chunk);
    }
  }
  return part;
}

void count_calls(const Stream& chunks, StreamClock& clock, RowReader& reader, Process& process) {
  process.events = 0;
  for (auto& [id, thread] : process.threads)
    thread = {thread.tid, thread.name, 0, thread.first_event, thread.first_event};
  std::vector<schema::Word> rows;
  for (const auto& [lane, lane_chunks] : chunks.lanes) {
    if (!schema::is_thread(lane)) continue;
    Thread& thread = process.threads[static_cast<ThreadId>(lane)];
    const auto add = [&](Nanos first, Nanos last, std::uint64_t calls) {
      if (calls == 0 || first < process.start || last > process.end) return false;
      if (thread.events == 0) thread.first_event = first;
      thread.last_event = last;
      thread.events += calls;
      process.events += calls;
      return true;
    };
    for (const Chunk& chunk : lane_chunks) {
      const Nanos first = clock.time(chunk.header.first_time);
      if (chunk.header.calls == 0 || add(first, clock.time(chunk.header.last_time), chunk.header.calls)) continue;
      // Playing takes all the calls of a damaged chunk off the count.
      reader.load(chunk, rows, [&](const Chunk& /*chunk*/) { add(process.start, process.start, chunk.header.calls); });
      schema::for_each_row(rows, [&](schema::Row row) {
        const Nanos time = clock.time(row.time());
        add(time, time, schema::is_call(row.kind()) ? 1 : 0);
      });
    }
  }
}

}  // namespace layertrace::capture
