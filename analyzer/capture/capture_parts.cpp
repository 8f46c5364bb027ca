// How a capture's streams become its processes.

#include <algorithm>

#include "analyzer/capture/assessment.h"
#include "analyzer/capture/capture.h"
#include "analyzer/capture/cut_ranges.h"
#include "analyzer/capture/gpu_assessment.h"
#include "analyzer/capture/ranks.h"
#include "analyzer/capture/stretch_assessment.h"
#include "analyzer/capture/tree_assessment.h"
#include "schema/settings.h"

namespace layertrace::capture {
namespace {

void move_by(Nanos shift, Process& process) {
  process.start += shift;
  process.end += shift;
  if (process.gpu.stopped) *process.gpu.stopped += shift;
  for (auto& [id, thread] : process.threads) {
    thread.first_event += shift;
    thread.last_event += shift;
  }
}

Process stretch_of(const Process& program, const Span& span, std::size_t index, bool is_last) {
  Process process = program;
  process.stretch = {span.began,
                     span.ended,
                     index,
                     is_last,
                     index == 0 ? program.stretch.overwritten_events : 0,
                     program.stretch.left_out};
  process.start = program.start + span.from;
  if (process.stretch.is_cut()) {
    process.end = program.start + span.to;
    process.ending = Process::Ending::kUnknown;
    process.exit_status.reset();
  }
  if (process.gpu.stopped > process.end) process.gpu.stopped.reset();
  if (is_last) return process;
  process.lost_events = 0;
  process.more_may_be_lost = false;
  return process;
}

}  // namespace

void Capture::find_processes() {
  constexpr std::uint64_t kLatestStart = 1ULL << 61U;
  std::vector<Process> programs;
  for (const Stream& stream : inventory_.streams) {
    const std::uint64_t start =
        stream.any_header().origin_unix_ns - inventory_.streams.front().any_header().origin_unix_ns;
    programs.push_back(read_program(stream, static_cast<Nanos>(std::min(start, kLatestStart))));
  }
  assess_process_tree(programs, definitions_, diagnostics_);
  settle_ranks(programs);

  std::vector<std::pair<Part, Process>> found;
  for (std::size_t stream = 0; stream < programs.size(); ++stream) {
    const Process& program = programs[stream];
    const std::vector<Span> spans =
        find_spans(inventory_.streams[stream], circumstances_[stream], program.end - program.start);
    for (const Span& span : spans)
      found.emplace_back(Part{stream, span}, stretch_of(program, span, &span - spans.data(), &span == &spans.back()));
  }
  const bool is_empty = found.empty();
  if (is_empty) {
    const Edge cause = std::max(programs.front().stretch.ended, Edge::kSchedule);
    report_nothing_recorded(cause, diagnostics_);
    const Span none{1, 0, cause, cause};
    Process& process = found.emplace_back(Part{0, none}, stretch_of(programs.front(), none, 0, true)).second;
    process.start = process.end;
    process.recorded = {};
    process.stretch.left_out.clear();
    for (const schema::NamedAmount& subject : schema::kSubjectNames)
      process.stretch.left_out.emplace_back(subject.name);
  }

  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.second.start; });
  for (auto& [part, process] : found) {
    if (!is_empty) assess_stretch(process, circumstances_[part.stream], diagnostics_);
    if (!part.span.is_whole()) {
      part.chunks = is_empty ? Stream() : chunks_of(inventory_.streams[part.stream], part.span);
      count_calls(*part.chunks, clocks_[part.stream], reader_, process);
    }
    parts_.push_back(std::move(part));
    processes_.push_back(std::move(process));
  }
  unplayed_ = processes_;
}

Process Capture::read_program(const Stream& stream, Nanos start) {
  Process process;
  Definitions& definitions = definitions_.emplace_back();
  Circumstances& circumstances = circumstances_.emplace_back();
  StreamClock& clock = clocks_.emplace_back(stream, starts_.emplace_back(start));
  process.start = process.end = start;
  process.recorded = {true, true, true, true, true};  // for a stream whose first chunk is lost

  DefinitionReader reader(catalog_, process, definitions);
  reader_.read_definitions(
      stream,
      [&](std::span<const schema::Word> rows) {
        schema::for_each_row(rows, [&](schema::Row row) {
          if (!circumstances.read(row, definitions, process)) reader.read(row);
        });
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
  process.stretch.ended = last_edge(circumstances);
  if (circumstances.reached_cap()) report_size_cap(circumstances, diagnostics_);
  assess_stream(stream, definitions, circumstances, process, diagnostics_);
  assess_gpu_tracing(stream, definitions, clock, process, diagnostics_);
  return process;
}

bool Capture::correct_clocks(std::span<const WallClock> clocks) {
  std::vector<Nanos> starts = starts_;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const std::size_t stream = parts_[index].stream;
    starts[stream] = starts_[stream] - (clocks[index].correction - unplayed_[index].clock.correction);
  }
  const Nanos earliest = std::ranges::min(starts);
  for (Nanos& start : starts) start -= earliest;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const std::size_t stream = parts_[index].stream;
    move_by(starts[stream] - starts_[stream], unplayed_[index]);
    unplayed_[index].clock = clocks[index];
    processes_[index] = unplayed_[index];
  }
  starts_ = std::move(starts);
  for (std::size_t stream = 0; stream < starts_.size(); ++stream)
    clocks_[stream] = StreamClock(inventory_.streams[stream], starts_[stream]);
  latest_onnx_timeline_.reset();
  return true;
}

void Capture::find_cut_ranges(std::size_t index) {
  Part& part = parts_[index];
  if (part.span.began == Edge::kNone || part.cut_ranges) return;
  EventBus bus;
  CutRanges finder(bus);
  play_ranges(index, Window().to, bus);
  part.cut_ranges = finder.ends();
  for (auto& [thread, end] : *part.cut_ranges) end -= starts_[part.stream];
}

bool Capture::is_in_cut_range(const Part& part, schema::Row row, const Moment& moment) const {
  using schema::Kind;
  const Kind kind = row.kind();
  const bool is_of_range = (kind >= Kind::kRangePush && kind <= Kind::kRangeEnd) || kind == Kind::kScopeBegin ||
                           kind == Kind::kScopeEnd || (kind >= Kind::kScopeTensors && kind <= Kind::kPassTokens) ||
                           kind == Kind::kScopeScript;
  if (!is_of_range || !part.cut_ranges) return false;
  const auto end = part.cut_ranges->find(moment.thread);
  return end != part.cut_ranges->end() && moment.time <= starts_[part.stream] + end->second;
}

}  // namespace layertrace::capture
