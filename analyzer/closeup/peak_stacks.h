#pragma once

#include "analyzer/model/events.h"
#include "analyzer/report/report.h"

namespace layertrace::closeup {

struct Holding {
  Space space;
  StackId stack;
  std::uint64_t bytes;
};

/// All of each peak, in few enough stacks to draw. A large program's peak lies in thousands of small ones, so each is
/// cut back to the callers that hold enough together. An interpreter's frames, which make like stacks differ and say
/// nothing of the script, are left out.
Table make_peak_stacks(const std::vector<Holding>& holdings, const Catalog& catalog, symbols::Symbolizer& symbolizer);

}  // namespace layertrace::closeup
