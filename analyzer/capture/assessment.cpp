#include "analyzer/capture/assessment.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/capture/stretches.h"
#include "analyzer/model/error.h"
#include "schema/cpu_records.h"
#include "schema/losses.h"

namespace layertrace::capture {
namespace {

using schema::NoticeCode;

/// By Linux's numbers, which need not be this machine's.
std::pair<std::string, std::string_view> explain_error(schema::Word error) {
  constexpr std::string_view kElsewhere = "Point LAYERTRACE_OUTPUT at another file system.";
  switch (error) {
    case 2:
      return {"its file was deleted", "Leave a capture in place while its program runs, or `layertrace stop` it."};
    case 27: return {"it reached the limit on a file's size", "Raise `ulimit -f`, or stay under it with --keep-last."};
    case 28: return {"its disk was full", "Free some space, record elsewhere, or set --max-size or --keep-last."};
    case 122: return {"its quota was used up", "Record elsewhere, or set --max-size or --keep-last."};
    default: return {describe_errno(static_cast<int>(error)), kElsewhere};
  }
}

void assess_failure(const schema::OutputFailure& failure, std::uint64_t lost, Process& process,
                    Diagnostics& diagnostics) {
  const auto [cause, remedy] = explain_error(failure.error);
  process.more_may_be_lost = failure.is_counted == 0;
  diagnostics.add(Severity::kError, "output_failed",
                  fmt::format("{}{} calls of {} were not recorded, because the capture could not be written after "
                              "{:.3f} s: {}. {}",
                              process.more_may_be_lost ? "At least " : "", lost, process.label(),
                              static_cast<double>(process.end) / 1e9, cause, remedy));
}

void assess_losses(const Stream& stream, const Definitions& definitions, const Circumstances& circumstances,
                   Process& process, Diagnostics& diagnostics) {
  const Horizon horizon = horizon_of(stream, circumstances);
  const std::uint64_t absent = stream.calls_written() - stream.calls_present();
  process.stretch.overwritten_events = std::min(horizon.calls, absent);
  process.lost_events = absent - process.stretch.overwritten_events;
  if (process.lost_events != 0 || stream.has_gaps(horizon.time != 0)) {
    diagnostics.add(Severity::kError, "missing_chunks",
                    fmt::format("{}: chunks that held {} events of {} are missing.", stream.file_name,
                                process.lost_events, process.label()));
  }
  std::uint64_t unwritten = 0;
  for (const auto& [counter, total] : definitions.losses) {
    constexpr schema::LossDescription kUnknown{"lost_events", "of a cause that this version does not know",
                                               "Use a newer layertrace."};
    const schema::LossDescription& loss = counter < schema::kLosses.size() ? schema::kLosses[counter] : kUnknown;
    process.lost_events += total;
    if (circumstances.failure && schema::LossCounter{counter} == schema::LossCounter::kOutputFailed) {
      unwritten = total;
      continue;
    }
    diagnostics.add(Severity::kError, std::string(loss.code),
                    fmt::format("{} calls of {} were not recorded, because {}. {}", total, process.label(), loss.cause,
                                loss.remedy));
  }
  if (circumstances.failure) assess_failure(*circumstances.failure, unwritten, process, diagnostics);
}

void assess_ending(const Definitions& definitions, Process& process, Diagnostics& diagnostics) {
  if (process.ending != Process::Ending::kUnknown) return;
  const bool spool_in_memory = definitions.notices.contains(NoticeCode::kSpoolInMemory);
  // All that came before a pause is here, whatever became of the process.
  if (process.stretch.is_cut() && definitions.notices.contains(NoticeCode::kTailFromSpool)) return;
  process.more_may_be_lost = spool_in_memory || !definitions.notices.contains(NoticeCode::kTailFromSpool);
  std::string_view rest = "Its calls up to that moment are all here.";
  if (!definitions.losses.empty() || !definitions.gpu_notes.empty())
    rest = "What was still allocated then is not necessarily leaked.";
  if (process.more_may_be_lost)
    rest = "Its last events are missing: the file is truncated, or was copied without its spool.";
  if (spool_in_memory)
    rest =
        "Its last events are missing, since this file system could not hold a spool; record to a local disk to keep "
        "them.";
  diagnostics.add(
      Severity::kError, process.more_may_be_lost ? "truncated" : "unfinished",
      fmt::format("{} has no recorded end: it may have been killed, or still be running. {}", process.label(), rest));
}

void assess_notices(const Stream& stream, const Definitions& definitions, Process& process, Diagnostics& diagnostics) {
  if (const auto notice = definitions.notices.find(NoticeCode::kBuiltInAllocator);
      notice != definitions.notices.end()) {
    // It may be a wrapper that passes its calls on to us.
    process.recorded.heap = stream.may_have(schema::Kind::kHeapAllocate);
    const auto name = definitions.notices.find(NoticeCode::kAllocatorName);
    const bool is_named = name != definitions.notices.end() && !name->second.empty();
    diagnostics.add(
        Severity::kWarning, "built_in_allocator",
        fmt::format("{} has a malloc of its own{} that comes before the shim's, so {} heap is not recorded.{}",
                    notice->second.empty() ? process.executable : notice->second,
                    is_named ? fmt::format(", {}'s,", name->second) : "", process.recorded.heap ? "part of the" : "the",
                    is_named && name->second.ends_with("malloc")
                        ? " As a shared library that is loaded after the shim, it would be."
                        : ""));
  }
  if (const auto notice = definitions.notices.find(NoticeCode::kOtherNvtxTool); notice != definitions.notices.end()) {
    process.recorded.ranges = false;
    diagnostics.add(Severity::kWarning, "other_nvtx_tool",
                    fmt::format("NVTX ranges went to another tool, {}. Unset NVTX_INJECTION64_PATH to record them.",
                                notice->second));
  }
}

void report_skipped(std::string_view what, Diagnostics& diagnostics) {
  diagnostics.add(Severity::kWarning, "unknown_records",
                  fmt::format("{} were skipped; a newer layertrace can read them.", what));
}

void report_unknown_lanes(const Stream& stream, const Process& process, Diagnostics& diagnostics) {
  for (const auto& [lane, chunks] : stream.lanes) {
    if (lane <= schema::kActivityLane || lane == schema::kCpuLane) continue;
    std::uint64_t records = 0;
    for (const Chunk& chunk : chunks) records += chunk.header.records;
    report_skipped(fmt::format("Records in lane {} of {}, {} in all,", lane, process.label(), records), diagnostics);
  }
}

}  // namespace

void assess_stream(const Stream& stream, const Definitions& definitions, const Circumstances& circumstances,
                   Process& process, Diagnostics& diagnostics) {
  assess_losses(stream, definitions, circumstances, process, diagnostics);
  if (!circumstances.failure) assess_ending(definitions, process, diagnostics);
  assess_notices(stream, definitions, process, diagnostics);
  for (const Diagnostic& note : definitions.engine_notes) diagnostics.add(note.severity, note.code, note.message);
  for (const schema::Kind kind : definitions.unknown_kinds) report_unknown_kind(kind, diagnostics);
  report_unknown_lanes(stream, process, diagnostics);
}

void report_damaged_chunk(const Stream& stream, const Chunk& chunk, Diagnostics& diagnostics) {
  const std::string content =
      chunk.header.lane == schema::kDefinitionLane ? "names and stacks" : fmt::format("{} events", chunk.header.calls);
  diagnostics.add(Severity::kError, "damaged",
                  fmt::format("{}: the chunk at offset {} is damaged, and its {} were skipped.", stream.file_name,
                              chunk.payload_offset - sizeof chunk.header, content));
}

void report_unknown_kind(schema::Kind kind, Diagnostics& diagnostics) {
  report_skipped(fmt::format("Records of kind {}", index_of(kind)), diagnostics);
}

void report_unknown_chunks(std::span<const Chunk> chunks, Diagnostics& diagnostics) {
  std::map<schema::ChunkType, std::size_t> counts;
  for (const Chunk& chunk : chunks) ++counts[chunk.header.type];
  for (const auto& [type, count] : counts)
    report_skipped(fmt::format("Chunks of type {}, {} in all,", index_of(type), count), diagnostics);
}

}  // namespace layertrace::capture
