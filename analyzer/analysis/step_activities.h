#pragma once

// The activity that each kind of event stands for.

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/step_clock.h"
#include "analyzer/derive/gpu_facts.h"

namespace layertrace::analysis {

class ActivityNames {
 public:
  explicit ActivityNames(Context context) : context_(std::move(context)) {}

  static Activity of_work(const derive::PlacedWork& placed);
  Activity of_call(NameId function);

  // These give kHost for what is no activity of its own.
  Activity of_range(derive::RangeNodeId node);
  Activity of_access(const FileAccess& access) const;
  static Activity of_overhead(std::string_view cause);

 private:
  Context context_;
  HashMap<NameId, Activity> functions_;
  std::vector<std::optional<Activity>> ranges_;  // by node
};

}  // namespace layertrace::analysis
