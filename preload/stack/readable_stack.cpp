#include "preload/stack/readable_stack.h"

#include "preload/sys/memory.h"

namespace layertrace::stack {
namespace {

using sys::kSmallestPage;

// Further than this from what is known, an address is taken to be on another stack, or wrong.
constexpr std::uintptr_t kReachDown = 64U << 10U;
constexpr std::uintptr_t kReachUp = 64U << 20U;

}  // namespace

void ReadableStack::move_to(std::uintptr_t sp) {
  const std::uintptr_t page = sp / kSmallestPage * kSmallestPage;
  while (page < low_ && low_ - page <= kReachDown && sys::is_readable(low_ - kSmallestPage)) low_ -= kSmallestPage;
  if (page == low_ && low_ < high_) return;
  low_ = high_ = page == 0 ? ~std::uintptr_t{0} : page;
}

bool ReadableStack::extend_to(std::uintptr_t address) {
  // A function interrupted by a signal may have saved a register below its stack pointer.
  if (address < low_) return low_ - address <= sys::kRedZone && sys::is_readable(address);
  if (address > high_ && address - high_ > kReachUp) return false;
  for (; address > high_ - sizeof address; high_ += kSmallestPage) {
    if (!sys::is_readable(high_)) return false;
  }
  return true;
}

}  // namespace layertrace::stack
