#pragma once

#include <nvtx3/nvToolsExt.h>

#include <string>

namespace inference {

/// An NVTX range over a scope.
class Range {
 public:
  explicit Range(const std::string& name) { nvtxRangePushA(name.c_str()); }
  ~Range() { nvtxRangePop(); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
};

}  // namespace inference
