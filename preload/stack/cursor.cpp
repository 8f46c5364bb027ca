#include "preload/stack/cursor.h"

#include "preload/sys/memory.h"

namespace layertrace::stack {
namespace {

using sys::kPageBytes;

// Further than this from what is known, an address is taken to be on another stack, or wrong.
constexpr std::uintptr_t kReachDown = 64U << 10U;
constexpr std::uintptr_t kReachUp = 64U << 20U;

}  // namespace

void ReadableStack::move_to(std::uintptr_t sp) {
  const std::uintptr_t page = sp / kPageBytes * kPageBytes;
  while (page < low_ && low_ - page <= kReachDown && sys::is_readable(low_ - kPageBytes)) low_ -= kPageBytes;
  if (page == low_ && low_ < high_) return;
  low_ = high_ = page == 0 ? ~std::uintptr_t{0} : page;
}

bool ReadableStack::extend_to(std::uintptr_t address) {
  // A function interrupted by a signal may have saved a register below its stack pointer.
  constexpr std::uintptr_t kRedZone = 128;
  if (address < low_) return low_ - address <= kRedZone && sys::is_readable(address);
  if (address > high_ && address - high_ > kReachUp) return false;
  for (; address > high_ - sizeof address; high_ += kPageBytes) {
    if (!sys::is_readable(high_)) return false;
  }
  return true;
}

}  // namespace layertrace::stack
