#include "analyzer/derive/device_clock.h"

#include <algorithm>
#include <numeric>

namespace layertrace::derive {
namespace {

DeviceClock::Kind kind_of(const PlacedWork& placed) {
  const GpuWork& work = placed.work;
  if (work.kind == WorkKind::kSet) return DeviceClock::kSet;
  if (work.kind == WorkKind::kCopy) {
    switch (work.direction) {
      case CopyDirection::kHostToDevice: return DeviceClock::kHostToDevice;
      case CopyDirection::kDeviceToHost: return DeviceClock::kDeviceToHost;
      case CopyDirection::kDeviceToDevice: return DeviceClock::kDeviceToDevice;
      case CopyDirection::kPeerToPeer: return DeviceClock::kPeerToPeer;
      default: return DeviceClock::kOtherCopy;
    }
  }
  return placed.is_collective ? DeviceClock::kCollective : DeviceClock::kCompute;
}

}  // namespace

DeviceClock::Work DeviceClock::describe(const PlacedWork& placed) {
  const GpuWork& work = placed.work;
  Work described{work.time, work.time + work.duration.value_or(0), kind_of(placed), work.stream};
  if (!placed.launch) return described;
  described.launched = placed.launch->time;
  // A call that copies to the host may not return until the copy is done.
  if (placed.launch_duration && described.kind != kDeviceToHost)
    described.submitted = placed.launch->time + *placed.launch_duration;
  return described;
}

Nanos DeviceClock::add(const Work& work) {
  if (!first_start_) {
    first_start_ = now_ = busy_until_ = work.start;
    until_.fill(work.start);
  }
  advance(work.start);
  const Nanos gap = std::max<Nanos>(work.start - busy_until_, 0);
  if (gap != 0) explain_gap(work);
  if (work.kind == kCollective)
    all_collective_time_ += std::max<Nanos>(work.end - std::max(now_, until_[kCollective]), 0);
  until_[work.kind] = std::max(until_[work.kind], work.end);
  if (work.end >= busy_until_) {
    busy_until_ = work.end;
    last_stream_ = work.stream;
  }
  return gap;
}

// All the work so far has started, so each kind runs without a break from now until its end.
void DeviceClock::advance(Nanos to) {
  for (std::size_t kind = 0; kind < kKinds; ++kind) {
    const Nanos end = std::min(until_[kind], to);
    if (end <= now_) continue;
    times_[kind] += end - now_;
    now_ = end;
  }
  now_ = std::max(now_, to);
}

void DeviceClock::explain_gap(const Work& next) {
  if (!next.launched) {
    idle_[kUnexplained] += next.start - busy_until_;
    return;
  }
  const bool was_queued = *next.launched <= busy_until_;
  const Nanos ready =
      std::clamp(next.submitted.value_or(was_queued ? busy_until_ : next.start), busy_until_, next.start);
  idle_[kHost] += ready - busy_until_;
  const Nanos rest = next.start - ready;
  if (rest > kLongestLatency) {
    idle_[next.follows_other_gpu ? kOtherStream : kUnexplained] += rest;
  } else {
    idle_[ready == busy_until_ && next.stream != last_stream_ ? kOtherStream : kBetweenLaunches] += rest;
  }
}

Nanos DeviceClock::idle() const { return std::accumulate(idle_.begin(), idle_.end(), Nanos{0}); }

}  // namespace layertrace::derive
