#pragma once

// A step's time by activity, and what that says of the run.

#include <deque>
#include <span>
#include <string_view>

#include "analyzer/analysis/step_clock.h"
#include "analyzer/model/process.h"
#include "analyzer/table/table.h"

namespace layertrace::analysis {

/// A set, with a bit for each.
using Activities = std::uint32_t;

template <class... Each>
constexpr Activities any_of(Each... activities) {
  return ((Activities{1} << index_of(activities)) | ...);
}

inline constexpr Activities kAllActivities = (Activities{1} << kActivities) - 1;
inline constexpr Activities kGpuWork = any_of(Activity::kDriverCompile) - 1;
inline constexpr Activities kInput = any_of(Activity::kRead, Activity::kPreprocess, Activity::kReceive);
inline constexpr Activities kUploads = any_of(Activity::kUpload, Activity::kPageableUpload);
inline constexpr Activities kDownloads = any_of(Activity::kDownload, Activity::kPageableDownload);
inline constexpr Activities kHostOutput = any_of(Activity::kWrite, Activity::kPostprocess);
inline constexpr Activities kCompiling = any_of(Activity::kDriverCompile, Activity::kCompile);
inline constexpr Activities kUnexplained =
    any_of(Activity::kCupti, Activity::kQueued, Activity::kRecorder, Activity::kSynchronize);

/// How the GPU was fed.
struct Feeding {
  std::uint64_t launches = 0;       // kernels, copies and sets
  std::uint64_t late_launches = 0;  // those for whose launch the GPU had to wait
  Nanos longest_gap = 0;
  Nanos last_end = 0;
};

struct StepSplit {
  Nanos total(Activities activities = kAllActivities) const { return time.sum(activities); }

  const Process* process = nullptr;
  std::optional<std::size_t> index;  // none if the whole run stands in for steps
  std::string_view name;
  derive::Phase phase = derive::Phase::kUnknown;
  bool partial = false;
  Nanos start = 0;
  Nanos end = 0;
  std::optional<Nanos> between;
  derive::SparseTimes time{};
  Activities visible = 0;
  bool misses_gpu_work = false;
  Feeding feeding;
  std::uint64_t needless_syncs = 0;
  Nanos sync_cost = 0;
  std::string_view sync_function;
};

using StepSeries = std::span<const StepSplit* const>;

struct StepVerdict {
  std::string_view name;  // empty if there is none
  Nanos time = 0;         // of its cause
};

StepVerdict verdict_on(StepSeries steps);

/// Whether the activities take this share of the time that is not the recorder's, and half of it even without the step
/// that has most of them.
bool takes_steadily(StepSeries steps, Activities activities, double share);

Nanos total_of(StepSeries steps, Activities activities = kAllActivities);

/// step_times, step_parts and step_verdicts.
void add_step_tables(const std::deque<StepSplit>& steps, Tables& tables);

}  // namespace layertrace::analysis
