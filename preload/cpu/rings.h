#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <span>

#include "preload/stack/cursor.h"

namespace layertrace::cpu {

/// The kernel's buffer of samples for one CPU.
class Ring {
 public:
  struct Sample {
    int pid;
    int tid;
    std::uint64_t monotonic_ns;
    bool is_in_kernel;
    stack::Cursor cursor;    // zero if the thread has no registers of a 64-bit program
    std::uint64_t stack_at;  // in the ring
    std::uint64_t stack_bytes;
  };

  /// Finds the next sample, adding to `lost` on the way. False if there is none yet.
  bool peek(Sample& sample, std::uint64_t& lost);
  void pop() const;

  std::uint64_t word(std::uint64_t at) const {
    return *reinterpret_cast<const std::uint64_t*>(reinterpret_cast<const char*>(page) + page->data_offset +
                                                   (at & (page->data_size - 1)));
  }

  perf_event_mmap_page* page;
};

/// A software clock on each CPU for the calling thread, and all that it starts from now on. Each ring keeps its clock
/// alive, so no descriptor stays open; a fork or an exec leaves them behind.
class Rings {
 public:
  static constexpr std::uint64_t kStackBytes = 32U << 10U;

  enum class Refusal { kNone, kForbidden, kUnsupported, kNoLockedMemory };
  Refusal open(std::uint64_t period_ns);

  std::span<Ring> all() { return std::span(rings_).first(count_); }
  bool with_kernel() const { return attributes_.exclude_kernel == 0; }

  /// In which one busy thread fills a ring.
  std::uint64_t filling_ns() const { return bytes_ / (kStackBytes + 128) * attributes_.sample_period; }

 private:
  long open_clock(std::size_t cpu) const;
  long negotiate();
  bool map_all();

  perf_event_attr attributes_{};
  std::size_t bytes_ = 0;
  std::size_t cpus_ = 0;
  std::size_t count_ = 0;
  std::array<Ring, 8192> rings_;
};

}  // namespace layertrace::cpu
