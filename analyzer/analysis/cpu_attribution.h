#pragma once

#include <map>
#include <set>

#include "analyzer/analysis/analysis.h"
#include "analyzer/model/cpu_events.h"

namespace layertrace::analysis {

/// Says which layer a sample was for.
class CpuAttribution {
 public:
  struct Layer {
    derive::RangeNodeId node;  // the root for none
    bool is_inferred;          // its thread was in no layer, and is taken to be working for those that were
  };

  explicit CpuAttribution(const Context& context);

  Layer of(const CpuSample& sample) const;

 private:
  /// Of a thread that is in a range or a library call.
  struct Busy {
    int ranges = 0;
    std::optional<Nanos> call_began;
  };

  void forget_if_idle(ThreadId thread);
  std::optional<ThreadId> thread_of(const CpuSample& sample) const;
  derive::RangeNodeId place_of(ThreadId thread, const Busy& busy) const;

  Context context_;
  // Of the current process.
  bool is_sampled_ = false;
  std::map<std::pair<std::int64_t, Nanos>, ThreadId> threads_;  // by tid and start, since tids are reused
  std::map<ThreadId, Busy> busy_;
  std::set<ThreadId> leaders_;  // that have been in a layer, and so are nobody's workers
};

}  // namespace layertrace::analysis
