#pragma once

#include <vector>

#include "analyzer/model/ids.h"

namespace layertrace::derive {

/// The length of a union of intervals that arrive in order of their ends, in bounded memory.
///
/// Old intervals are kept only as a total. That is exact unless one interval reaches back over more than 512 others
/// into those; then their time is taken to be spread evenly.
class BusyTime {
 public:
  void add(Nanos start, Nanos end);
  Nanos total() const { return total_; }

 private:
  struct Span {
    Nanos start;
    Nanos end;
    Nanos busy;
  };

  void fold_oldest();

  std::vector<Span> spans_;  // disjoint, in order
  Nanos total_ = 0;
};

}  // namespace layertrace::derive
