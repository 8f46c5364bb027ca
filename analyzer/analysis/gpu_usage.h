#pragma once

#include <vector>

#include "analyzer/derive/interval_union.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::analysis {

/// One of NVML's figures through a run.
struct Gauge {
  void add(std::optional<std::int64_t> value);

  std::uint64_t count = 0;
  double sum = 0;
  std::optional<std::int64_t> peak;
};

/// What all processes did on one GPU.
struct GpuUsage {
  void add(const GpuWork& work);
  void add(const GpuSample& sample);

  /// The union of its work.
  Nanos busy_time();

  const Process* process;  // the first that saw it
  DeviceIndex index;
  Device device;
  bool traced = false;
  std::size_t users = 0;  // processes; it must be final before any work is added

  std::array<std::uint64_t, 3> counts{};  // these two by WorkKind
  std::array<Nanos, 3> times{};
  std::uint64_t set_bytes = 0;
  std::optional<Nanos> first_start;
  Nanos last_end = 0;
  Gauge kernel_percent, used_bytes, milliwatts;

  // Processes are played one after another, so the work of a GPU that they share has to be kept.
  derive::IntervalUnion busy;
  std::vector<std::pair<Nanos, Nanos>> shared_intervals;
};

}  // namespace layertrace::analysis
