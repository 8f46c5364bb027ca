#pragma once

#include <string>
#include <unordered_map>

#include "analyzer/symbols/symbolizer.h"

namespace layertrace::symbols {

/// Tells which stacks are one in the source. A compiler that unrolls or splits a loop makes several calls of one.
class StackMerger {
 public:
  StackMerger(const Catalog& catalog, Symbolizer& symbolizer) : catalog_(catalog), symbolizer_(symbolizer) {}

  /// The same stack for all whose frames have the same lines. Frames with no line are equal only by address.
  StackId representative(StackId stack);

 private:
  LocationId representative(LocationId location);

  const Catalog& catalog_;
  Symbolizer& symbolizer_;
  HashMap<StackId, StackId> stacks_;
  HashMap<std::pair<StackId, LocationId>, StackId> by_frame_;
  HashMap<LocationId, LocationId> locations_;
  std::unordered_map<std::string, LocationId> by_lines_;
};

}  // namespace layertrace::symbols
