#pragma once

// Include registers.h.

#include <array>

#include "preload/stack/cursor.h"

namespace layertrace::scan {

/// What the exiting thread leaves on its stack as it enters the shim.
struct ExitFrame {
  stack::Cursor caller() const { return {return_address - 1, reinterpret_cast<std::uintptr_t>(this + 1), fp}; }

  std::array<std::uintptr_t, 5> registers;  // with the next, all that a caller may keep a value in
  std::uintptr_t fp;
  std::uintptr_t return_address;
};

/// How much of the top of a frame may hold its caller's registers.
constexpr std::uintptr_t kMostSavedBytes = 7 * sizeof(std::uintptr_t);

constexpr std::uintptr_t kDescriptorAlignment = 64;
constexpr std::uintptr_t kMostBytesFromDescriptor = 8192;  // to the end of its stack's block

/// Of a thread, beyond its general registers.
struct OtherState {};

}  // namespace layertrace::scan
