#include "preload/cuda/lasting_text.h"

#include <span>

#include "preload/runtime/session.h"
#include "schema/hash.h"

namespace layertrace::cuda {
namespace {

// Both change only under the tables lock.
constinit sys::WordMap copies{22};  // by hash
constinit std::span<char> free_space;

}  // namespace

const void* register_text(std::string_view text) {
  const std::uint64_t key = schema::hash_bytes(text.data(), text.size()) | 1U;
  if (const std::uint64_t known = copies.find(key); known != 0) return reinterpret_cast<const void*>(known);

  const sys::SignalsBlocked blocked;
  const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
  if (free_space.size() <= text.size()) free_space = sys::map_array<char>(text.size() + (64U << 10U));
  if (free_space.empty()) return nullptr;
  char* copy = free_space.data();
  free_space = free_space.subspan(text.size() + 1);
  std::ranges::copy(text, copy);
  copies.store(key, reinterpret_cast<std::uintptr_t>(copy));
  return copy;
}

std::string_view registered_text(const void* handle) {
  return handle == nullptr ? "" : static_cast<const char*>(handle);
}

}  // namespace layertrace::cuda
