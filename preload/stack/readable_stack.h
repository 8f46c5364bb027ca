#pragma once

#include <cstdint>

namespace layertrace::stack {

/// The part of a thread's current stack that is known to be readable. It grows by asking the kernel, a page at a
/// time, so it needs no descriptor and works on fibers and signal stacks alike.
class ReadableStack {
 public:
  /// Call when a walk starts or moves to another stack.
  void enter(std::uintptr_t sp) {
    if (sp < low_ || sp >= high_) [[unlikely]] {
      move_to(sp);
    }
  }

  bool holds(std::uintptr_t address) const { return low_ <= address && address < high_; }

  bool load(std::uintptr_t address, std::uintptr_t& value) {
    if ((address < low_ || address > high_ - sizeof value) && !extend_to(address)) [[unlikely]] {
      return false;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.FixedAddressDereference): the kernel has said that it can be read
    value = *reinterpret_cast<const std::uintptr_t*>(address);
    return true;
  }

 private:
  void move_to(std::uintptr_t sp);
  bool extend_to(std::uintptr_t address);

  std::uintptr_t low_ = ~std::uintptr_t{0};
  std::uintptr_t high_ = ~std::uintptr_t{0};
};

}  // namespace layertrace::stack
