#pragma once

// Memory for what is allocated while the real allocator is being looked up. It is zeroed, and never reused.

#include <array>
#include <cstddef>
#include <cstdint>

namespace layertrace::runtime::arena {

constexpr std::size_t kBytes = 64U << 10U;
extern std::array<std::byte, kBytes> memory;

inline bool owns(const void* block) {
  return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(memory.data()) < kBytes;
}

/// Null when the arena is spent.
void* allocate(std::size_t size);

std::size_t size_of(const void* block);

}  // namespace layertrace::runtime::arena
