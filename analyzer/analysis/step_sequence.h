#pragma once

#include <map>
#include <set>

#include "analyzer/analysis/step_split.h"

namespace layertrace::analysis {

/// Gives a process's steps their times, and shares out what lies between one and the next on a thread.
class StepSequence {
 public:
  explicit StepSequence(std::deque<StepSplit>& rows) : rows_(rows) {}

  /// In order of their starts. A row goes on changing until the next on its thread has been added.
  void add(StepSplit row, const StepClock::TimedStep& timed);

  void finish();

 private:
  struct Last {
    std::size_t row;
    Nanos host_end;
    ClockReading at_end;
    std::optional<Nanos> prepared;  // for a thread's first: its time in input ranges before that
    bool follows_output = false;    // the step before had output after its end
  };

  std::deque<StepSplit>& rows_;
  std::map<std::optional<ThreadId>, Last> lasts_;
  std::set<std::size_t> models_run_;
};

}  // namespace layertrace::analysis
