#pragma once

#include <cstdint>
#include <ctime>

namespace layertrace::sys {

/// The cycle counter where the kernel itself trusts it across cores, and CLOCK_MONOTONIC in nanoseconds elsewhere.
class Clock {
 public:
  struct Reading {
    std::uint64_t ticks;
    std::uint64_t monotonic_ns;
  };

  /// Chooses the source. Ticks taken before this mean nothing.
  static void choose();

  static std::uint64_t now() {
    if (!use_counter) [[unlikely]] {
      return monotonic_ns();
    }
    // Unlike rdtsc this waits for earlier loads, so a block's free cannot be stamped before its malloc on another core.
    unsigned core = 0;
    return __builtin_ia32_rdtscp(&core);
  }

  /// Both clocks at one instant.
  static Reading read();

  static std::uint64_t unix_ns();

 private:
  static std::uint64_t monotonic_ns();

  static inline bool use_counter = false;
};

}  // namespace layertrace::sys
