#pragma once

// Include registers.h.

#include <array>

#include "preload/stack/cursor.h"

namespace layertrace::scan {

struct ExitFrame {
  stack::Cursor caller() const { return {return_address - 1, reinterpret_cast<std::uintptr_t>(this + 1), fp}; }

  std::uintptr_t fp;
  std::uintptr_t return_address;
  std::array<std::uintptr_t, 18> registers;  // x19 to x28, and d8 to d15
};

/// They may be anywhere in it.
constexpr std::uintptr_t kMostSavedBytes = ~std::uintptr_t{0};

constexpr std::uintptr_t kDescriptorAlignment = 16;
constexpr std::uintptr_t kMostBytesFromDescriptor = 1U << 30U;  // the thread-locals lie between

struct OtherState {
  /// As /proc/PID/task/TID/syscall lists it: the number, six arguments, sp and pc.
  using Call = std::array<std::uint64_t, 9>;

  std::uintptr_t thread_pointer;
  Call blocked_in;  // before it was stopped; it matches no call if the thread was in none
};

}  // namespace layertrace::scan
