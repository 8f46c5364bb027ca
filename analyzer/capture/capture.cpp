#include "analyzer/capture/capture.h"

#include <utility>

#include "analyzer/capture/activity_player.h"
#include "analyzer/capture/assessment.h"
#include "analyzer/capture/gpu_assessment.h"
#include "analyzer/capture/symbol_chunks.h"
#include "analyzer/capture/tool_filter.h"
#include "analyzer/capture/unfinished_calls.h"
#include "analyzer/onnx/player.h"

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
  unplayed_ = processes_;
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
    for (const Chunk& chunk : chunks) process.events += chunk.header.calls;
    if (!schema::is_thread(lane)) continue;
    Thread& thread = process.threads[static_cast<ThreadId>(lane)];
    thread.first_event = clock.time(chunks.front().header.first_time);
    thread.last_event = last;
    for (const Chunk& chunk : chunks) thread.events += chunk.header.calls;
  }
  process.recorded.launches =
      stream.may_have(schema::Kind::kKernelLaunch) || stream.may_have(schema::Kind::kLibraryEnd);
  assess_stream(stream, definitions, process, diagnostics_);
  assess_gpu_tracing(stream, definitions, clock, process, diagnostics_);
}

void Capture::play(std::size_t index, Nanos until, const EventBus& bus,
                   const std::function<void(std::uint64_t)>& advance) {
  Process& process = processes_[index] = unplayed_[index];
  const Stream& stream = inventory_.streams[index];
  const auto on_damage = [&](const Chunk& chunk) {
    report_damaged_chunk(stream, chunk, diagnostics_);
    process.events -= chunk.header.calls;
    process.lost_events += chunk.header.calls;
    if (schema::is_thread(chunk.header.lane))
      process.threads[static_cast<ThreadId>(chunk.header.lane)].events -= chunk.header.calls;
  };
  ActivitySorter sorter(stream, clocks_[index], process.start, reader_, on_damage);
  ActivityPlayer activity(sorter, definitions_[index], catalog_, process);
  ToolFilter tools(process);
  onnx::Player onnx(onnx_timeline(index), catalog_);
  Translation translation{{}, definitions_[index], clocks_[index], bus};
  if (onnx.has_more()) translation.onnx = &onnx;
  std::set<schema::Kind> unknown_kinds;
  std::uint64_t played = 0;
  for (const auto& [file, volume] : definitions_[index].kept_files)
    bus.publish(FileKept{file, definitions_[index].storages.at(volume)});
  announce_cpu_sampling(definitions_[index], bus);
  announce_scan(definitions_[index], bus);

  const auto play_others_until = [&](Nanos time) {
    for (Nanos next = onnx.next_time(); next <= time && onnx.has_more(); next = onnx.next_time()) {
      activity.play_until(next, bus);
      onnx.play_until(next, bus);
    }
    activity.play_until(time, bus);
  };
  const auto on_row = [&](schema::Row row) {
    if (translation.moment.time > until) return tools.count(row, translation);
    play_others_until(translation.moment.time);
    if (tools.admit(row, translation) && !translate(row, translation)) unknown_kinds.insert(row.kind());
    constexpr std::uint64_t kBatch = 1U << 16U;
    if (schema::is_call(row.kind()) && ++played == kBatch) advance(std::exchange(played, 0));
  };
  // The count of events is the whole run's, and leaves out the tool's.
  const Nanos last_read = stream.may_have(schema::Kind::kToolWork) ? Window().to : until;
  read_threads(
      index, ~std::uint64_t{0}, until, last_read, translation, on_damage, [&] { tools.enter(translation); }, on_row);
  play_others_until(until);
  activity.finish();
  announce_unfinished_calls(definitions_[index], clocks_[index], bus);
  advance(played);

  if (sorter.clock_was_set()) report_clock_step(process, diagnostics_);
  unknown_kinds.insert(activity.unknown_kinds().begin(), activity.unknown_kinds().end());
  for (const schema::Kind kind : unknown_kinds) report_unknown_kind(kind, diagnostics_);
}

void Capture::preview_ranges(std::size_t index, Nanos until, const EventBus& bus) {
  using schema::Kind;
  constexpr std::uint64_t kRanges = schema::bit_of(Kind::kRangePush) | schema::bit_of(Kind::kRangePop) |
                                    schema::bit_of(Kind::kRangeStart) | schema::bit_of(Kind::kRangeEnd) |
                                    schema::bit_of(Kind::kScopeBegin) | schema::bit_of(Kind::kScopeEnd) |
                                    schema::bit_of(Kind::kPassTokens);
  onnx::Player onnx(onnx_timeline(index), catalog_);
  Translation translation{{}, definitions_[index], clocks_[index], bus};
  read_threads(
      index, kRanges, until, until, translation, [](const Chunk& /*chunk*/) {}, [] {},
      [&](schema::Row row) {
        onnx.play_until(translation.moment.time, bus);
        if ((schema::bit_of(row.kind()) & kRanges) != 0) translate(row, translation);
      });
  onnx.play_until(until, bus);
}

const onnx::Timeline& Capture::onnx_timeline(std::size_t index) {
  constexpr schema::Kind kKind = schema::Kind::kEngineProfile;
  if (latest_onnx_timeline_ && latest_onnx_timeline_->first == index) return latest_onnx_timeline_->second;
  onnx::RunLog log;
  if (inventory_.streams[index].may_have(kKind)) {
    EventBus bus;
    bus.on<EventsLost>([&](const EventsLost& loss) { log.break_off(loss.thread); });
    Translation at{{}, definitions_[index], clocks_[index], bus};
    read_threads(
        index, schema::bit_of(kKind), Window().to, Window().to, at, [](const Chunk& /*chunk*/) {}, [] {},
        [&](schema::Row row) {
          if (row.kind() == kKind) log.read(at.moment, row.as<schema::EngineProfile>(), row.text());
        });
  }
  return latest_onnx_timeline_
      .emplace(index, onnx::Timeline(log, processes_[index], onnx_names_, catalog_, diagnostics_))
      .second;
}

template <class OnThread, class OnRow>
void Capture::read_threads(std::size_t index, std::uint64_t kinds, Nanos until, Nanos last_read,
                           Translation& translation, const RowReader::OnDamage& on_damage, OnThread on_thread,
                           OnRow on_row) {
  StreamClock& clock = clocks_[index];
  const auto on_run = [&](std::uint32_t lane, std::span<const schema::Word> rows) {
    translation.moment.thread = static_cast<ThreadId>(lane);
    on_thread();
    for (std::size_t at = 0; at < rows.size(); at += schema::Row(&rows[at]).size()) {
      const schema::Row row(&rows[at]);
      translation.moment.time = std::max(translation.moment.time, clock.time(row.time()));
      if (translation.moment.time > last_read) return false;
      on_row(row);
    }
    return true;
  };
  const auto on_gap = [&](std::uint32_t lane) {
    if (translation.moment.time <= until)
      translation.bus.publish(EventsLost{{translation.moment.time, static_cast<ThreadId>(lane)}});
  };
  reader_.read_events(inventory_.streams[index], kinds, on_run, on_damage, on_gap);
  if (processes_[index].more_may_be_lost && until >= processes_[index].end) {
    for (const auto& [id, thread] : processes_[index].threads) on_gap(static_cast<std::uint32_t>(id));
  }
}

}  // namespace layertrace::capture
