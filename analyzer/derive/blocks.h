#pragma once

// Facts about blocks of memory, in any space. A sampled block stands for `count` like it, and `size` is their sum.

#include "analyzer/model/events.h"

namespace layertrace::derive {

/// Nearly all count once, and need no division.
constexpr std::uint64_t size_per_block(std::uint64_t size, std::uint32_t count) {
  return count > 1 ? size / count : size;
}

struct BlockAllocated {
  std::uint64_t size_of_each() const { return size_per_block(size, count); }

  Nanos time;
  Space space;
  StackId stack;
  std::uint64_t size;
  ThreadId thread;
  std::uint32_t count = 1;
};

struct BlockReleased {
  enum class How {
    kFreed,
    kPartlyFreed,
    kUnseen,         // its address was handed out again
    kLostFromSight,  // its space is no longer followed
  };

  std::uint64_t size_of_each() const { return size_per_block(size, count); }
  std::int64_t change_in_blocks() const { return pieces_left - std::int64_t{count}; }

  Nanos time;
  Space space;
  StackId stack;
  std::uint64_t size;
  Nanos born;
  How how;
  int pieces_left = 0;             // of a mapping that was cut
  std::optional<ThreadId> thread;  // that freed it; in CUDA memory, that allocated it
  std::uint32_t count = 1;
};

/// A release of a block whose allocation was not recorded.
struct UnmatchedRelease {
  Nanos time;
  Space space;
};

}  // namespace layertrace::derive
