#pragma once

#include <array>
#include <cstddef>

namespace layertrace::sys {

/// A stack of our own for deep work, since the program's thread may have very little left. Block signals first.
class SideStack {
 public:
  template <class Work>
  void run(Work work) {
    switch_and_call(
        &work, [](void* pointer) { (*static_cast<Work*>(pointer))(); }, bytes_.data() + bytes_.size());
  }

 private:
  static void switch_and_call(void* argument, void (*function)(void*), void* top) asm("layertrace_switch_and_call");

  alignas(16) std::array<std::byte, 128U << 10U> bytes_;
};

}  // namespace layertrace::sys
