#pragma once

#include "preload/runtime/thread_list.h"
#include "preload/sys/address_table.h"

namespace layertrace::runtime {

/// Chooses the blocks of a sampled heap, as schema/heap_sampling.h says, and knows them again when they are freed.
///
/// It goes on during a pause, so that a later report can tell a cache that replaces its old blocks from a leak.
class HeapSampler {
 public:
  /// Call before any block is recorded. False if there is no memory.
  static bool start(std::uint64_t wanted_interval);

  static bool is_on() { return interval != 0; }

  /// Whether a new block is to be recorded. If so it is marked.
  static bool choose(Thread& thread, const void* block, std::size_t size) {
    thread.dice = thread.dice * 6364136223846793005ULL + 1442695040888963407ULL;
    // No block whose throw is above its size can win, and telling that takes no division.
    return throw_of(thread.dice, interval) <= size && choose_exactly(thread.dice, block, size);
  }

  /// False if there is no memory, which is counted as a loss.
  static bool mark(const void* block);

  /// Whether a block that is about to be freed was marked. It no longer is.
  static bool take(const void* block) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    return (marks[address] & bit_of(address)) != 0 && unmark(address);
  }

 private:
  /// Evenly among the numbers below `sides`.
  static std::uint64_t throw_of(std::uint64_t dice, std::uint64_t sides) {
    return static_cast<__uint128_t>(dice) * sides >> 64U;
  }

  static std::uint8_t bit_of(std::uintptr_t address) { return 1U << (address / 8 % 8); }
  static bool choose_exactly(std::uint64_t dice, const void* block, std::size_t size);
  static bool unmark(std::uintptr_t address);

  static inline std::uint64_t interval = 0;
  static inline constinit sys::AddressTable<std::uint8_t, 6> marks;  // a bit for each 8 bytes
};

}  // namespace layertrace::runtime
