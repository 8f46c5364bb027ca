#pragma once

#include "preload/cupti/abi.h"

namespace layertrace::cupti {

/// Call for each launch that is recorded.
void note_submission(abi::U32 correlation);

/// Chooses among one buffer's records. CUPTI runs on through a pause and delivers late, so a record that arrives during
/// one may be from before it. Those from a pause that arrive after it are left to the reader.
class PauseFilter {
 public:
  PauseFilter();

  bool keeps(const abi::Record& record) const;

 private:
  bool is_paused_ = false;
  bool is_losing_ = false;
  abi::U64 paused_ns_ = 0;  // by CUPTI's clock
};

}  // namespace layertrace::cupti
