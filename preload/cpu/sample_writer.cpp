#include "preload/cpu/sample_writer.h"

#include <link.h>

#include <utility>

#include "preload/runtime/settings.h"

namespace layertrace::cpu {
namespace {

/// The top of a thread's stack, as the kernel copied it.
struct CopiedStack {
  void enter(std::uintptr_t /*sp*/) const {}

  bool load(std::uintptr_t address, std::uintptr_t& value) const {
    // A function's last instructions have restored a register that its table still says is saved.
    if (address < sample.cursor.sp) return sample.cursor.sp - address <= sys::kRedZone;
    const std::uintptr_t offset = address - sample.cursor.sp;
    if (offset % sizeof value != 0 || offset >= sample.stack_bytes / sizeof value * sizeof value) return false;
    value = ring.word(sample.stack_at + offset);
    return true;
  }

  const Ring& ring;
  const Ring::Sample& sample;
};

}  // namespace

std::string_view SampleWriter::start(const sys::SignalsBlocked& blocked, runtime::Session& session,
                                     std::uint64_t period_ns, std::uint64_t earlier_threads) {
  if (!session.recorder.start_lane(blocked, lane_, schema::kCpuLane)) return "there was no memory";
  const schema::Ticks now = sys::Clock::now();
  switch (rings_.open(period_ns)) {
    case Rings::Refusal::kForbidden:
      return "perf_event_open was refused. Run `sysctl kernel.perf_event_paranoid=2`, or give the program CAP_PERFMON, "
             "which in a container is `--cap-add PERFMON`";
    case Rings::Refusal::kUnsupported:
      return "perf_event_open failed: the kernel or the sandbox lacks it, or no descriptor was free";
    case Rings::Refusal::kNoLockedMemory:
      return "it may not lock enough memory for the samples. Raise `ulimit -l` or kernel.perf_event_mlock_kb";
    case Rings::Refusal::kNone: break;
  }
  session_ = &session;
  state_ = {period_ns, rings_.with_kernel() ? 1U : 0U, earlier_threads};
  write_state(now, 0, 0);
  return {};
}

void SampleWriter::drain(int own_tid) {
  const record::Stream& stream = session_->recorder.stream();
  const sys::Clock::Reading now = sys::Clock::read();
  const double ticks_per_ns = static_cast<double>(now.ticks - stream.origin_ticks()) /
                              static_cast<double>(now.monotonic_ns - stream.origin_monotonic_ns());
  std::uint64_t lost = 0;
  record::Gate& gate = session_->recorder.gate();
  const bool is_wanted = gate.wants(schema::kSamples, lane_) && !gate.is_losing();
  // After a pause, or in a ring, a reader may not have the first.
  bool repeats_state = gate.paused_at() != 0 || runtime::settings().choices.kept_bytes != 0;
  // libc unloads some modules by itself, and their unwind tables go with them.
  while (__atomic_load_n(&_r_debug.r_state, __ATOMIC_RELAXED) != r_debug::RT_DELETE) {
    Ring* first = nullptr;
    Ring::Sample sample{.monotonic_ns = now.monotonic_ns};
    for (Ring& ring : rings_.all()) {
      if (Ring::Sample next; ring.peek(next, lost) && next.monotonic_ns < sample.monotonic_ns) {
        first = &ring;
        sample = next;
      }
    }
    if (first == nullptr) break;
    if (is_wanted && sample.pid == session_->pid && sample.tid != own_tid) {
      const auto age =
          static_cast<schema::Ticks>(static_cast<double>(now.monotonic_ns - sample.monotonic_ns) * ticks_per_ns);
      if (std::exchange(repeats_state, false)) write_state(now.ticks - age, 0, 0);
      session_->recorder.append(lane_, now.ticks - age, unwind(*first, sample));
    }
    first->pop();
  }
  if (lost != 0) write_state(stream.origin_ticks() + lane_.last_time, lost, 0);
}

schema::CpuSample SampleWriter::unwind(const Ring& ring, const Ring::Sample& sample) {
  CopiedStack copy{ring, sample};
  const auto found = session_->stacks.capture_copy(sample.cursor, copy, walk_);
  schema::CpuPlace place = sample.is_in_kernel ? schema::CpuPlace::kKernel : schema::CpuPlace::kProgram;
  if (found.is_in_shim) place = schema::CpuPlace::kShim;
  return {static_cast<schema::Word>(sample.tid), found.stack, place};
}

void SampleWriter::write_total(std::uint64_t used_ns) {
  write_state(session_->recorder.stream().origin_ticks() + lane_.last_time, 0, used_ns);
}

void SampleWriter::write_state(schema::Ticks time, std::uint64_t lost, std::uint64_t used_ns) {
  state_.newly_lost = lost;
  state_.used_ns = used_ns;
  session_->recorder.append(lane_, time, state_);
}

}  // namespace layertrace::cpu
