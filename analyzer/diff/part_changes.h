#pragma once

// Which layers or kernels changed. docs/diff.md states the test.

#include "analyzer/diff/change.h"
#include "analyzer/diff/parts.h"

namespace layertrace::diff {

struct PartChange {
  std::string key;
  std::optional<std::size_t> parent;
  Change change;                     // of its median time, over the steps in which it ran
  Change quartile;                   // of its lower quartile, at each run's usual pace
  std::optional<double> net_change;  // that, less what the machine's speed did
  double others_change = 0;          // what that was
  double added_time = 0;             // to a step, by net_change
  double added_to_sum = 0;           // the same, by the sum of its parts, which stalls lengthen less
  double usual_time = 0;             // in a step of the base
  bool stands_out = false;           // it changed; or, with too few steps to tell, it differs
  bool is_cause = false;             // it is the best name for a change, among the layers around and inside it
};

struct PartChanges {
  /// What those that are causes add to a step.
  double explained() const;

  Subject subject;
  std::vector<PartChange> parts;  // each before its children
  std::optional<double> pace;     // the shift that most parts share; none if that cannot be told
};

/// Parts that ran in neither are left out. So are all, if one side has none or no layer's path is in both.
/// `more_preemptions` is as extra_preemptions gives it.
PartChanges compare_parts(Subject subject, const Parts& base, const Parts& now, double more_preemptions = 0);

/// Sets is_cause.
void find_causes(std::vector<PartChange>& parts);

}  // namespace layertrace::diff
