#include "preload/scan/leak_check.h"

#include <cstdlib>

#include "preload/runtime/environment.h"
#include "preload/runtime/recording.h"
#include "preload/scan/allocator.h"
#include "preload/scan/live_blocks.h"
#include "preload/scan/scanner.h"

namespace layertrace::scan {

namespace {

constinit int first_pid = 0;

Outcome scan(const ExitFrame& exit, bool is_forked) {
  if (built_in_allocator() != nullptr) return {"it has a malloc of its own, whose blocks the shim does not see"};
  if (!is_allocator_known()) return {"its allocator is not glibc's, jemalloc, tcmalloc or mimalloc"};
  if (!is_watching()) return {doubt()};
  if (runtime::thread_flags.recording_at != 0 || runtime::InsideAllocator::active())
    return {"a signal handler made it exit in the middle of a recorded call"};
  const Outcome outcome =
      hold_moves() ? scan_from_outside(exit, is_forked) : Outcome{"a call of realloc did not return"};
  allow_moves();
  return outcome;
}

}  // namespace

extern "C" [[gnu::used]] void layertrace_scan(const ExitFrame* exit) {
  runtime::Session* session = runtime::current_session();
  if (session == nullptr || session->pid != sys::process_id()) return;
  const sys::SignalsBlocked blocked;
  const schema::Ticks start = sys::Clock::now();
  const Outcome outcome = scan(*exit, session->pid != first_pid);
  if (!outcome.refusal.empty()) {
    record::Dictionary::Writer writer(session->dictionary);
    return writer.define(schema::Notice{schema::NoticeCode::kScanRefused, writer.intern(outcome.refusal)});
  }
  if (runtime::Recording recording; recording) {
    const schema::Ticks end = sys::Clock::now();
    for (const schema::LostBlock& block : outcome.lost) recording.append(end, block);
    recording.append(end, schema::ScanEnd{outcome.lost.size(), outcome.threads, outcome.bytes_read, end - start});
  }
}

void schedule_leak_check() {
  if (!is_watching() && !runtime::flag(runtime::kLeakCheckVariable)) return;
  first_pid = sys::process_id();
  runtime::add_notice(schema::NoticeCode::kScanWanted, {});
  on_exit(enter_at_exit, nullptr);
}

}  // namespace layertrace::scan
