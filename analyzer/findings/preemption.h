#pragma once

#include "analyzer/table/preemption_tally.h"

namespace layertrace::findings {

/// How often the kernel took a core from the processes while they ran their steps; with no steps, at any time.
class Preemption {
 public:
  explicit Preemption(const Tables& tables);

  /// In a second of processor time. Zero if the system was not sampled.
  double rate() const { return tally_.rate().value_or(0); }

  /// Whether the machine was busy, and a fair part of the calls of this length were interrupted.
  bool disturbs(double call_ns) const;

 private:
  PreemptionTally tally_;
  double sampled_time_ = 0;
};

}  // namespace layertrace::findings
