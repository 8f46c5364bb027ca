#pragma once

#include <algorithm>
#include <cstddef>

#include "analyzer/model/source.h"

namespace layertrace::derive {

/// Cuts the part of a process that a report covers into equal slices, so that a table over time has a bounded size.
class TimeSlices {
 public:
  static constexpr Nanos kMost = 200;

  TimeSlices() = default;
  TimeSlices(const Process& process, Window window, Nanos narrowest = 1)
      : start_(window.start_of(process)),
        end_(std::max(start_, window.end_of(process))),
        width_(std::max((end_ - start_) / kMost + 1, narrowest)) {}

  /// A time outside them is in the nearest.
  std::size_t index(Nanos time) const { return (std::clamp(time, start_, end_) - start_) / width_; }

  Nanos start(std::size_t index) const { return start_ + static_cast<Nanos>(index) * width_; }
  Nanos end(std::size_t index) const { return std::min(start(index + 1), end_); }

 private:
  Nanos start_ = 0;
  Nanos end_ = 0;
  Nanos width_ = 1;
};

}  // namespace layertrace::derive
