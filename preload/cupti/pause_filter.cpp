#include "preload/cupti/pause_filter.h"

#include "preload/cupti/library.h"
#include "preload/cupti/output.h"

namespace layertrace::cupti {
namespace {

using abi::Activity;

constinit std::atomic<abi::U32> last_submission = 0;

/// Work may wait in a queue long after its launch. The ids count up, and wrap.
bool was_submitted(abi::U32 correlation) {
  constexpr abi::U32 kMostQueued = 1U << 24U;
  const abi::U32 last = last_submission.load(std::memory_order_relaxed);
  return last != 0 && last - correlation < kMostQueued;
}

template <class Record>
const Record& as(const abi::Record& record) {
  return reinterpret_cast<const Record&>(record);
}

}  // namespace

void note_submission(abi::U32 correlation) { last_submission.store(correlation, std::memory_order_relaxed); }

PauseFilter::PauseFilter() {
  record::Recorder& recorder = output.session().recorder;
  record::Gate& gate = recorder.gate();
  gate.look();
  is_paused_ = !gate.is_recording() && !recorder.failed();  // after a failure, appending counts the loss
  is_losing_ = gate.is_losing();
  if (!is_paused_ || library.get_timestamp(&paused_ns_) != abi::Result::kSuccess) return;
  const schema::ClockReading now = recorder.stream().read_clock();
  const schema::Ticks ticks = now.ticks - std::min(gate.paused_at() - recorder.stream().origin_ticks(), now.ticks);
  paused_ns_ -= static_cast<abi::U64>(static_cast<double>(ticks) * static_cast<double>(now.ns) /
                                      static_cast<double>(now.ticks + 1));
}

bool PauseFilter::keeps(const abi::Record& record) const {
  if (!is_paused_) return true;
  const auto keep_work = [&](const auto& work) {
    const bool is_earlier = (work.start != 0 && work.start <= paused_ns_) || was_submitted(work.correlation);
    if (!is_earlier && is_losing_) output.session().recorder.count_loss(schema::LossCounter::kSlowOutput);
    return is_earlier;
  };
  switch (record.kind) {
    case Activity::kConcurrentKernel: return keep_work(as<abi::Kernel>(record));
    case Activity::kCopy: return keep_work(as<abi::Copy>(record));
    case Activity::kPeerCopy: return keep_work(as<abi::PeerCopy>(record));
    case Activity::kSet: return keep_work(as<abi::Set>(record));
    case Activity::kDriver:
    case Activity::kRuntime: return keep_work(as<abi::Call>(record));
    case Activity::kSynchronization: return as<abi::Synchronization>(record).start <= paused_ns_;
    case Activity::kOverhead: return as<abi::Overhead>(record).start <= paused_ns_;
    default: return true;
  }
}

}  // namespace layertrace::cupti
