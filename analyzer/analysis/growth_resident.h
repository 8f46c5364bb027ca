#pragma once

// The kernel's count of a process's anonymous memory, as a witness beside the recorded blocks.

#include <cstdint>
#include <span>

#include "analyzer/model/events.h"

namespace layertrace::analysis {

struct ResidentSample {
  Nanos time;
  std::int64_t bytes;
};

struct ResidentRise {
  /// Twice what the lesser half gained, which leaves out a burst such as the shim's own start. Zero if it is not known.
  std::int64_t bytes = 0;
  /// It rose in each quarter and hardly fell, unlike a heap that the allocator trims and extends.
  bool is_steady = false;
};

/// `samples` are in order of time.
ResidentRise rise_of(std::span<const ResidentSample> samples, Nanos from, Nanos to);

}  // namespace layertrace::analysis
