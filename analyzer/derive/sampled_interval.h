#pragma once

#include <cstdlib>

#include "analyzer/model/system_events.h"

namespace layertrace::derive {

inline Reading sum_of(Reading first, Reading second) { return first && second ? Reading(*first + *second) : Reading(); }
inline Reading cpu_time_of(const ProcessCounters& counters) { return sum_of(counters.user_ns, counters.system_ns); }

/// What the kernel counted in an interval. Unknown unless a sample lies within a twentieth of it from each end.
class SampledInterval {
 public:
  SampledInterval(Nanos start, Nanos end) : start_{start, (end - start) / 20}, end_{end, (end - start) / 20} {}

  void add(const SystemSample& sample) {
    start_.offer(sample);
    end_.offer(sample);
  }

  /// For a start at which the counters are known without a sample.
  void start_with(const ProcessCounters& counters) { start_ = {start_.time, -1, counters}; }

  ProcessCounters added() const { return end_.counters.since(start_.counters); }
  Reading cpu_time() const { return cpu_time_of(added()); }
  Reading faults() const { return sum_of(added().minor_faults, added().major_faults); }

 private:
  struct End {
    void offer(const SystemSample& sample) {
      if (std::abs(sample.time - time) > distance) return;
      distance = std::abs(sample.time - time);
      counters = sample.counters;
    }

    Nanos time;
    Nanos distance;  // to the nearest sample, or the most that will do
    ProcessCounters counters{};
  };

  End start_;
  End end_;
};

}  // namespace layertrace::derive
