#pragma once

#include <vector>

namespace layertrace::doctor {

/// While one lives, Ctrl-C and its like are only noted. They end the process when it goes, after the tidying up.
class DeferredInterruption {
 public:
  DeferredInterruption();
  ~DeferredInterruption();
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;

  static bool has_come();

 private:
  std::vector<int> caught_;
};

}  // namespace layertrace::doctor
