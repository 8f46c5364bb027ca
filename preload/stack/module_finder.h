#pragma once

// Which module holds an address. Nothing here takes a lock or allocates, so it is sound in a signal handler, after
// fork, and while other threads are stopped.

#include <link.h>

#include <cstdint>

namespace layertrace::stack {

struct FoundModule {
  const link_map* map = nullptr;  // null for none
  std::uintptr_t start = 0;
  const void* eh_frame_header = nullptr;

  explicit operator bool() const { return map != nullptr; }
};

FoundModule find_module(std::uintptr_t address);

inline const link_map* module_at(const void* address) {
  return find_module(reinterpret_cast<std::uintptr_t>(address)).map;
}

}  // namespace layertrace::stack
