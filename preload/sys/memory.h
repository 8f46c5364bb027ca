#pragma once

// The shim's own memory comes straight from the kernel, never from the program's allocator.

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "preload/sys/processor.h"

namespace layertrace::sys {

/// No protection changes within so many aligned bytes. What the kernel counts in pages goes by `page_bytes()`.
constexpr std::size_t kSmallestPage = 4096;

inline std::uintptr_t round_down_to_page(std::uintptr_t bytes) { return bytes & ~(page_bytes() - 1); }
inline std::uintptr_t round_up_to_page(std::uintptr_t bytes) { return round_down_to_page(bytes + page_bytes() - 1); }

/// Zeroed memory that costs nothing until it is touched. Null on failure.
void* map_memory(std::size_t bytes);
void unmap_memory(void* memory, std::size_t bytes);

void replace_with_private_memory(void* memory, std::size_t bytes);

/// For new memory that will soon be used throughout: a page that is first read and then written faults twice.
void populate_memory(void* memory, std::size_t bytes);

/// Returns the pages to the kernel. They stay mapped, and read as zeros.
void discard_memory(void* memory, std::size_t bytes);

/// Sets the protection of every page that a range touches. False on failure.
bool protect_memory(const void* memory, std::size_t bytes, int protection);

/// Asks the kernel whether the eight bytes at `address` can be read.
bool is_readable(std::uintptr_t address);

/// The same for a whole range, which is not empty.
bool is_readable(std::uintptr_t address, std::size_t bytes);

/// The string at a pointer that may be bad, or empty if it is. At most a path's length.
std::string_view readable_text(const char* text);

struct Extent {
  std::uintptr_t start;
  std::size_t bytes;
};

/// For memory that is never unmapped, and holds addresses of the program's blocks without using them. The leak scan
/// takes the rest of the shim's for roots, since it may be holding something for the program. `memory` may be null.
void keep_from_scan(const void* memory, std::size_t bytes);
std::span<const Extent> memory_kept_from_scan();

/// Makes an object that lasts as long as the process. Members without an initializer are zero. Null on failure.
template <class T, class... Arguments>
T* create(Arguments&&... arguments) {
  void* memory = map_memory(sizeof(T));
  if constexpr (sizeof...(arguments) == 0) {
    return memory == nullptr ? nullptr : new (memory) T;  // `T()` would touch every page
  } else {
    return memory == nullptr ? nullptr : new (memory) T(std::forward<Arguments>(arguments)...);
  }
}

template <class T>
T* create_unscanned() {
  T* object = create<T>();
  keep_from_scan(object, sizeof(T));
  return object;
}

/// Empty on failure.
template <class T>
std::span<T> map_array(std::size_t count) {
  auto* items = static_cast<T*>(map_memory(count * sizeof(T)));
  return {items, items == nullptr ? 0 : count};
}

}  // namespace layertrace::sys
