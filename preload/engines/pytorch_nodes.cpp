#include "preload/engines/pytorch_nodes.h"

#include "preload/runtime/session.h"

namespace layertrace::engines::pytorch {
namespace {

constexpr std::size_t kMostNodes = 1U << 18U;

constinit std::span<Node> nodes;
constinit std::uint32_t last_node = 0;
constinit sys::WordMap places{20};  // each node's index, plus one
constinit std::atomic<std::uint32_t> last_found = 0;
constinit std::atomic<std::uint64_t> changes = 0;  // to `places`, each of which outdates every `found_by`

}  // namespace

std::uint32_t add_node(const Node& node) {
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
  if (nodes.empty()) nodes = sys::map_array<Node>(kMostNodes);
  if (last_node + 1 >= nodes.size()) return 0;
  nodes[++last_node] = node;
  return last_node;
}

[[gnu::hot]] Node& node_at(std::uint32_t index) { return nodes[index]; }

[[gnu::hot]] void prefetch_node(std::uint32_t index) {
  for (const Node* node = nodes.data() + index; node != nodes.data() + index + 2; ++node) __builtin_prefetch(node);
}

// Nodes are made in the order of the first pass's calls, so the next one is most likely the one that is wanted.
[[gnu::hot]] std::uint32_t find_node(std::uint64_t key) {
  const std::uint64_t current_key = key + changes.load(std::memory_order_acquire);
  std::uint32_t index = last_found.load(std::memory_order_relaxed) + 1;
  if (index >= nodes.size() || __atomic_load_n(&nodes[index].found_by, __ATOMIC_ACQUIRE) != current_key) {
    index = std::max<std::uint64_t>(places.find(key), 1) - 1;
    if (index == 0) return 0;
    __atomic_store_n(&nodes[index].found_by, current_key, __ATOMIC_RELEASE);
  }
  last_found.store(index, std::memory_order_relaxed);
  prefetch_node(index);
  return index;
}

void set_node(std::uint64_t key, std::uint32_t index) {
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
  places.store(key, index + 1);
  ++changes;
}

}  // namespace layertrace::engines::pytorch
