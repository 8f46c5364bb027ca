#include "analyzer/capture/capture.h"

#include <utility>

#include "analyzer/capture/assessment.h"
#include "analyzer/capture/symbol_chunks.h"
#include "analyzer/capture/translate.h"

namespace layertrace::capture {

Capture::Capture(std::span<const std::filesystem::path> paths) : inventory_(take_inventory(paths)) {
  for (const Diagnostic& problem : inventory_.problems)
    diagnostics_.add(problem.severity, problem.code, problem.message);
  constexpr std::uint64_t kLatestStart = 1ULL << 61U;
  for (const Stream& stream : inventory_.streams) {
    const std::uint64_t start =
        stream.any_header().origin_unix_ns - inventory_.streams.front().any_header().origin_unix_ns;
    add_process(stream, static_cast<Nanos>(std::min(start, kLatestStart)));
  }
  assess_process_tree(processes_, definitions_, diagnostics_);
  symbols_ = read_symbol_chunks(inventory_.symbols, diagnostics_);
}

void Capture::add_process(const Stream& stream, Nanos start) {
  Process& process = processes_.emplace_back();
  Definitions& definitions = definitions_.emplace_back();
  StreamClock& clock = clocks_.emplace_back(stream, start);
  process.start = process.end = start;
  process.recorded = {true, true, true, true, true};  // for a stream whose first chunk is lost

  DefinitionReader reader(catalog_, process, definitions);
  reader_.read_definitions(
      stream,
      [&](std::uint32_t /*lane*/, std::span<const schema::Word> rows) {
        schema::for_each_row(rows, [&](schema::Row row) { reader.read(row); });
        return true;
      },
      [&](const Chunk& chunk) { report_damaged_chunk(stream, chunk, diagnostics_); });
  reader.finish();

  for (const auto& [lane, chunks] : stream.lanes) {
    const Nanos last = clock.time(chunks.back().header.last_time);
    process.end = std::max(process.end, last);
    if (lane == schema::kDefinitionLane) continue;
    Thread& thread = process.threads[static_cast<ThreadId>(lane)];
    thread.first_event = clock.time(chunks.front().header.first_time);
    thread.last_event = last;
    for (const Chunk& chunk : chunks) thread.events += chunk.header.calls;
    process.events += thread.events;
  }
  assess_stream(stream, definitions, process, diagnostics_);
}

void Capture::play(std::size_t process, Nanos until, const EventBus& bus,
                   const std::function<void(std::uint64_t)>& advance) {
  publish(process, ~std::uint64_t{0}, until, bus, advance, [&](const Chunk& chunk) {
    report_damaged_chunk(inventory_.streams[process], chunk, diagnostics_);
    processes_[process].events -= chunk.header.calls;
    processes_[process].threads[static_cast<ThreadId>(chunk.header.lane)].events -= chunk.header.calls;
    processes_[process].lost_events += chunk.header.calls;
  });
}

void Capture::preview_ranges(std::size_t process, Nanos until, const EventBus& bus) {
  using schema::Kind;
  constexpr std::uint64_t kRanges = schema::bit_of(Kind::kRangePush) | schema::bit_of(Kind::kRangePop) |
                                    schema::bit_of(Kind::kRangeStart) | schema::bit_of(Kind::kRangeEnd);
  publish(
      process, kRanges, until, bus, [](std::uint64_t /*events*/) {}, [](const Chunk& /*chunk*/) {});
}

void Capture::publish(std::size_t process, std::uint64_t kinds, Nanos until, const EventBus& bus,
                      const std::function<void(std::uint64_t)>& advance, const RowReader::OnDamage& on_damage) {
  StreamClock& clock = clocks_[process];
  Translation translation{{}, definitions_[process], clock, bus};
  std::set<schema::Kind> unknown_kinds;
  std::uint64_t played = 0;

  const auto on_run = [&](std::uint32_t lane, std::span<const schema::Word> rows) {
    translation.moment.thread = static_cast<ThreadId>(lane);
    for (std::size_t at = 0; at < rows.size(); at += schema::Row(&rows[at]).size()) {
      const schema::Row row(&rows[at]);
      translation.moment.time = std::max(translation.moment.time, clock.time(row.time()));
      if (translation.moment.time > until) return false;
      if (!translate(row, translation)) unknown_kinds.insert(row.kind());
      played += schema::is_call(row.kind()) ? 1 : 0;
    }
    constexpr std::uint64_t kBatch = 1U << 16U;
    if (played >= kBatch) advance(std::exchange(played, 0));
    return true;
  };
  const auto on_gap = [&](std::uint32_t lane) {
    bus.publish(EventsLost{{translation.moment.time, static_cast<ThreadId>(lane)}});
  };
  reader_.read_events(inventory_.streams[process], kinds, on_run, on_damage, on_gap);
  if (processes_[process].more_may_be_lost && until >= processes_[process].end) {
    for (const auto& [id, thread] : processes_[process].threads) on_gap(static_cast<std::uint32_t>(id));
  }
  advance(played);
  for (const schema::Kind kind : unknown_kinds) report_unknown_kind(kind, diagnostics_);
}

}  // namespace layertrace::capture
