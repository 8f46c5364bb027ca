#pragma once

// How long a file took to load, whether it was read or mapped, and whether the page cache held it.

#include "analyzer/diff/run.h"

namespace layertrace::diff {

/// read_ns and load_ns together, for a row of `files`. None unless calls timed the load.
std::optional<double> read_and_load_time(const Table::Row& file);

/// A file that the two runs did not load alike.
struct LoadChange {
  std::string message;
  std::string cache_clause;  // for the headline; empty unless the page cache differs
};

/// The largest file that was cached differently, and the largest that one run read and the other mapped.
std::vector<LoadChange> compare_loads(const Run& base, const Run& now);

}  // namespace layertrace::diff
