#pragma once

#include <cstdint>
#include <ctime>

#include "preload/sys/processor.h"

namespace layertrace::sys {

/// The processor's counter where it can be trusted across cores, and CLOCK_MONOTONIC in nanoseconds elsewhere.
class Clock {
 public:
  struct Reading {
    std::uint64_t ticks;
    std::uint64_t monotonic_ns;
  };

  /// Chooses the source. Ticks taken before this mean nothing.
  static void choose() { use_counter = prepare_counter(); }

  static std::uint64_t now() {
    if (!use_counter) [[unlikely]] {
      return monotonic_ns();
    }
    return read_counter();
  }

  /// Both clocks at one instant.
  static Reading read();

  static std::uint64_t unix_ns();

 private:
  static std::uint64_t monotonic_ns();

  static inline bool use_counter = false;
};

}  // namespace layertrace::sys
