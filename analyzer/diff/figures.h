#pragma once

// The figures of a whole run, which --fail-on can name.

#include "analyzer/diff/step_changes.h"

namespace layertrace::diff {

struct Figure {
  std::string name;
  Unit unit;
  Change change;
};

/// Always the same ones, whatever was recorded.
std::vector<Figure> compare_figures(const Run& base, const Run& now, const std::vector<GroupChange>& groups);

/// Whether they have about as many steps. If not, their totals differ for that alone.
bool are_as_long(const Run& base, const Run& now);

/// For a total: unknown, where it differs and the runs are not as long.
Change unless_lengths_differ(Change change, bool as_long);

}  // namespace layertrace::diff
