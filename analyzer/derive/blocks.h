#pragma once

// Facts about blocks of memory, in any space.

#include "analyzer/model/events.h"

namespace layertrace::derive {

struct BlockAllocated {
  Nanos time;
  Space space;
  std::uint64_t size;
};

struct BlockReleased {
  enum class How { kFreed, kPartlyFreed, kUnseen };  // unseen: its address was handed out again

  Nanos time;
  Space space;
  std::uint64_t size;
  How how;
};

/// A release of a block whose allocation was not recorded.
struct UnmatchedRelease {
  Nanos time;
  Space space;
};

/// A block that was live when its process ended. Comes after the process's Steps.
struct Survivor {
  Space space;
  StackId stack;
  std::uint64_t size;
  Nanos born;
};

}  // namespace layertrace::derive
