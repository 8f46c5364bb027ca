#include "analyzer/capture/capture.h"

#include <utility>

#include "analyzer/capture/activity_player.h"
#include "analyzer/capture/assessment.h"
#include "analyzer/capture/gpu_assessment.h"
#include "analyzer/capture/lane_merger.h"
#include "analyzer/capture/symbol_chunks.h"
#include "analyzer/capture/tool_filter.h"
#include "analyzer/capture/unfinished_calls.h"
#include "analyzer/onnx/player.h"

namespace layertrace::capture {

Capture::Capture(std::span<const std::filesystem::path> paths) : inventory_(take_inventory(paths)) {
  for (const Diagnostic& problem : inventory_.problems)
    diagnostics_.add(problem.severity, problem.code, problem.message);
  report_unknown_chunks(inventory_.unknown, diagnostics_);
  find_processes();
  symbols_ = read_symbol_chunks(inventory_.symbols, diagnostics_);
}

void Capture::play(std::size_t index, Nanos until, const EventBus& bus,
                   const std::function<void(std::uint64_t)>& advance) {
  Process& process = processes_[index] = unplayed_[index];
  find_cut_ranges(index);
  const Part& part = parts_[index];
  const Stream& stream = chunks(index);
  const Definitions& definitions = definitions_[part.stream];
  StreamClock& clock = clocks_[part.stream];
  const auto on_damage = [&](const Chunk& chunk) {
    report_damaged_chunk(stream, chunk, diagnostics_);
    process.events -= chunk.header.calls;
    process.lost_events += chunk.header.calls;
    if (schema::is_thread(chunk.header.lane))
      process.threads[static_cast<ThreadId>(chunk.header.lane)].events -= chunk.header.calls;
  };
  ActivitySorter sorter(stream, clock, starts_[part.stream], reader_, on_damage);
  const Nanos resumed = process.stretch.is_last ? Window().to : starts_[part.stream] + part.span.next_from;
  ActivityPlayer activity(sorter, definitions, catalog_, process, resumed);
  ToolFilter tools(process);
  onnx::Player onnx(onnx_timeline(index), catalog_);
  Translation translation{{}, definitions, clock, bus};
  translation.shows_mappings = process.recorded.mappings;
  translation.shows_files = process.recorded.files;
  translation.heap_sample_bytes = process.heap_sample_bytes;
  if (onnx.has_more()) translation.onnx = &onnx;
  std::set<schema::Kind> unknown_kinds;
  std::uint64_t played = 0;
  for (const auto& [file, volume] : definitions.kept_files)
    bus.publish(FileKept{file, definitions.storages.at(volume)});
  announce_cpu_sampling(definitions, bus);
  announce_scan(definitions, bus);

  Nanos next_of_others = 0;
  const auto play_others_until = [&](Nanos time) {
    for (Nanos next = onnx.next_time(); next <= time && onnx.has_more(); next = onnx.next_time()) {
      activity.play_until(next, bus);
      onnx.play_until(next, bus);
    }
    activity.play_until(time, bus);
    next_of_others = std::min(activity.next_time(), onnx.has_more() ? onnx.next_time() : Window().to);
  };
  const auto on_row = [&](schema::Row row) {
    if (translation.moment.time > until) return tools.count(row, translation);
    if (translation.moment.time >= next_of_others) play_others_until(translation.moment.time);
    if (tools.admit(row, translation) && !translators_.translate(row, translation)) unknown_kinds.insert(row.kind());
    constexpr std::uint64_t kBatch = 1U << 16U;
    if (schema::is_call(row.kind()) && ++played == kBatch) advance(std::exchange(played, 0));
  };
  // The count of events is the whole run's, and leaves out the tool's.
  const Nanos last_read = stream.may_have(schema::Kind::kToolWork) ? Window().to : until;
  constexpr std::uint64_t kHeap = schema::bit_of(schema::Kind::kHeapAllocate) | schema::bit_of(schema::Kind::kHeapFree);
  const std::uint64_t kinds = ~(bus.is_heard<Allocation>() || bus.is_heard<HostRelease>() ? 0 : kHeap);
  read_threads(
      index, kinds, until, last_read, translation, on_damage, [&] { tools.enter(translation); }, on_row);
  play_others_until(until);
  activity.finish();
  if (!process.stretch.is_cut()) announce_unfinished_calls(definitions, clock, bus);
  advance(played);

  if (sorter.clock_was_set()) report_clock_step(process, diagnostics_);
  unknown_kinds.insert(activity.unknown_kinds().begin(), activity.unknown_kinds().end());
  for (const schema::Kind kind : unknown_kinds) report_unknown_kind(kind, diagnostics_);
}

void Capture::preview_ranges(std::size_t index, Nanos until, const EventBus& bus) {
  find_cut_ranges(index);
  play_ranges(index, until, bus);
}

void Capture::play_ranges(std::size_t index, Nanos until, const EventBus& bus) {
  using schema::Kind;
  constexpr std::uint64_t kRanges = schema::bit_of(Kind::kRangePush) | schema::bit_of(Kind::kRangePop) |
                                    schema::bit_of(Kind::kRangeStart) | schema::bit_of(Kind::kRangeEnd) |
                                    schema::bit_of(Kind::kScopeBegin) | schema::bit_of(Kind::kScopeEnd) |
                                    schema::bit_of(Kind::kPassTokens);
  onnx::Player onnx(onnx_timeline(index), catalog_);
  Translation translation{{}, definitions_[parts_[index].stream], clocks_[parts_[index].stream], bus};
  read_threads(
      index, kRanges, until, until, translation, [](const Chunk& /*chunk*/) {}, [] {},
      [&](schema::Row row) {
        onnx.play_until(translation.moment.time, bus);
        if ((schema::bit_of(row.kind()) & kRanges) != 0) translators_.translate(row, translation);
      });
  onnx.play_until(until, bus);
}

const onnx::Timeline& Capture::onnx_timeline(std::size_t index) {
  constexpr schema::Kind kKind = schema::Kind::kEngineProfile;
  if (latest_onnx_timeline_ && latest_onnx_timeline_->first == index) return latest_onnx_timeline_->second;
  onnx::RunLog log;
  // A model is described once, and its nodes' times come after its runs, so the whole stream is read.
  const std::size_t stream = parts_[index].stream;
  const Part whole{stream};
  if (inventory_.streams[stream].may_have(kKind)) {
    EventBus bus;
    bus.on<EventsLost>([&](const EventsLost& loss) { log.break_off(loss.thread); });
    Translation at{{}, definitions_[stream], clocks_[stream], bus};
    read_rows(
        whole, schema::bit_of(kKind), Window().to, Window().to, at, [](const Chunk& /*chunk*/) {}, [] {},
        [&](schema::Row row) {
          if (row.kind() == kKind) log.read(at.moment, row.as<schema::EngineProfile>(), row.text());
        });
  }
  const Process& process = processes_[index];
  if (!parts_[index].span.is_whole()) {
    std::erase_if(log.runs, [&](const auto& run) { return run.begin < process.start || run.begin > process.end; });
    for (onnx::RunLog::Run& run : log.runs) {
      if (run.end > process.end) run.end.reset();
    }
  }
  return latest_onnx_timeline_.emplace(index, onnx::Timeline(log, process, onnx_names_, catalog_, diagnostics_)).second;
}

template <class OnThread, class OnRow>
void Capture::read_threads(std::size_t index, std::uint64_t kinds, Nanos until, Nanos last_read,
                           Translation& translation, const RowReader::OnDamage& on_damage, OnThread on_thread,
                           OnRow on_row) {
  read_rows(parts_[index], kinds, until, last_read, translation, on_damage, on_thread, on_row);
  const Process& process = processes_[index];
  if (!process.more_may_be_lost || until < process.end || translation.moment.time > until) return;
  for (const auto& [id, thread] : process.threads) translation.bus.publish(EventsLost{{translation.moment.time, id}});
}

template <class OnThread, class OnRow>
void Capture::read_rows(const Part& part, std::uint64_t kinds, Nanos until, Nanos last_read, Translation& translation,
                        const RowReader::OnDamage& on_damage, OnThread on_thread, OnRow on_row) {
  StreamClock& clock = clocks_[part.stream];
  const bool is_late = part.span.began != Edge::kNone;
  const Nanos first = starts_[part.stream] + part.span.from;
  if (part.span.ended != Edge::kNone) last_read = std::min(last_read, starts_[part.stream] + part.span.to);
  const auto on_gap = [&](std::uint32_t lane) {
    if (translation.moment.time <= until)
      translation.bus.publish(EventsLost{{translation.moment.time, static_cast<ThreadId>(lane)}});
  };
  LaneMerger(reader_, part.chunks ? *part.chunks : inventory_.streams[part.stream], kinds, on_damage, on_gap)
      .read(
          [&](std::uint32_t lane) {
            translation.moment.thread = static_cast<ThreadId>(lane);
            on_thread();
          },
          [&](schema::Row row) {
            const Nanos time = clock.time(row.time());
            if (time > last_read) return false;
            translation.moment.time = std::max(translation.moment.time, time);
            if (row.kind() == schema::Kind{}) return true;  // it only tells the time
            if (!is_late || (time >= first && !is_in_cut_range(part, row, translation.moment))) on_row(row);
            return true;
          });
}

}  // namespace layertrace::capture
