// What holds steps back.

#include <algorithm>

#include "analyzer/analysis/step_split.h"

namespace layertrace::analysis {
namespace {

constexpr Activities kHostWork = any_of(Activity::kHost, Activity::kCall);
constexpr Activities kDeviceWork = any_of(Activity::kKernel, Activity::kDeviceCopy);

// An untraced run would not have the recorder's pauses.
constexpr Activities kJudged = kAllActivities & ~any_of(Activity::kRecorder, Activity::kCupti);

struct Cause {
  std::string_view verdict;
  Activities activities;
  double least_share = 0.25;
};

constexpr std::array kCauses{Cause{"input-bound", kInput},
                             Cause{"host-bound", kHostWork, 1.0 / 3},  // tracing itself adds to this
                             Cause{"collective-bound", any_of(Activity::kCollective)},
                             Cause{"copy-bound", kUploads | kDownloads},
                             Cause{"output-bound", kHostOutput},
                             Cause{"compile-bound", kCompiling},
                             Cause{"stalled", any_of(Activity::kQueued)}};

/// Whether the GPU waits a little for each of many launches, rather than long for a few.
bool waits_for_launches(StepSeries steps) {
  Feeding all;
  for (const StepSplit* step : steps) {
    all.launches += step->feeding.launches;
    all.late_launches += step->feeding.late_launches;
    all.longest_gap += step->feeding.longest_gap;
  }
  const Nanos idle = total_of(steps, kAllActivities & ~kGpuWork);
  return all.late_launches * 4 >= all.launches && all.longest_gap * 2 < idle;
}

}  // namespace

Nanos total_of(StepSeries steps, Activities activities) {
  Nanos total = 0;
  for (const StepSplit* step : steps) total += step->total(activities);
  return total;
}

bool takes_steadily(StepSeries steps, Activities activities, double share) {
  const auto reaches = [](Nanos part, Nanos whole, double least) {
    return part > 0 && static_cast<double>(part) >= least * static_cast<double>(whole);
  };
  const Nanos part = total_of(steps, activities);
  const Nanos whole = total_of(steps, kJudged);
  if (!reaches(part, whole, share)) return false;
  if (steps.size() == 1) return true;
  const StepSplit* worst = std::ranges::max(steps, {}, [&](const StepSplit* step) { return step->total(activities); });
  return reaches(part - worst->total(activities), whole - worst->total(kJudged), share / 2);
}

StepVerdict verdict_on(StepSeries steps) {
  if (total_of(steps, kJudged) == 0 || std::ranges::any_of(steps, &StepSplit::misses_gpu_work)) return {};
  // With no GPU, the host's work is what the steps are for.
  const bool uses_gpu = total_of(steps, kGpuWork) > 0;
  StepVerdict verdict;
  for (const Cause& cause : kCauses) {
    if (!uses_gpu && cause.activities == kHostWork) continue;
    const Nanos time = total_of(steps, cause.activities);
    if (time > verdict.time && takes_steadily(steps, cause.activities, cause.least_share))
      verdict = {cause.verdict, time};
  }
  if (verdict.name == "host-bound" && waits_for_launches(steps)) verdict.name = "launch-bound";
  if (!verdict.name.empty()) return verdict;
  const Activities work = uses_gpu ? kDeviceWork : kHostWork;
  const Nanos time = total_of(steps, work);
  if (time * 2 < total_of(steps, kJudged)) return {"mixed", time};
  return {uses_gpu ? "device-bound" : "host-bound", time};
}

}  // namespace layertrace::analysis
