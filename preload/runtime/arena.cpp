#include "preload/runtime/arena.h"

#include <atomic>
#include <cstring>

namespace layertrace::runtime::arena {
namespace {

// Each block has its size in front.
constexpr std::size_t kAlignment = alignof(std::max_align_t);
constinit std::atomic<std::size_t> used = 0;

}  // namespace

alignas(kAlignment) constinit std::array<std::byte, kBytes> memory{};

void* allocate(std::size_t size) {
  if (size > kBytes) return nullptr;
  const std::size_t total = (size / kAlignment + 2) * kAlignment;
  const std::size_t start = used.fetch_add(total);
  if (start + total > kBytes) return nullptr;
  std::memcpy(&memory[start], &size, sizeof size);
  return &memory[start + kAlignment];
}

std::size_t size_of(const void* block) {
  std::size_t size = 0;
  std::memcpy(&size, static_cast<const std::byte*>(block) - kAlignment, sizeof size);
  return size;
}

}  // namespace layertrace::runtime::arena
