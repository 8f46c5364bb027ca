#pragma once

// The places at which modules are called. python/pytorch_tree.py makes each the first time, and after that a call
// finds its own without running any Python.

#include <cstdint>

#include "schema/engine_records.h"

namespace layertrace::engines::pytorch {

/// The id of the text that a list of tensors had last time, which saves spelling it and looking it up. One word, since
/// threads share it.
class LastTensors {
 public:
  /// None unless it was kept with this hash.
  schema::StringId find(std::uint64_t hash) const {
    const std::uint64_t id = __atomic_load_n(&word_, __ATOMIC_RELAXED) ^ hash << kIdBits;
    return schema::StringId{id >> kIdBits == 0 ? id : 0};
  }

  void keep(std::uint64_t hash, schema::StringId text) {
    const auto id = static_cast<std::uint64_t>(text);
    if (id >> kIdBits == 0) __atomic_store_n(&word_, hash << kIdBits | id, __ATOMIC_RELAXED);
  }

 private:
  static constexpr unsigned kIdBits = 22;

  std::uint64_t word_ = 0;
};

struct Node {
  schema::ScopeBegin scope;
  std::uint32_t parent;  // zero at the top
  bool is_opaque;        // compiled or scripted
  // Known once its first call has returned, as a lazy module has no weights before.
  bool is_weighed;
  bool needs_product;          // its weights are of the kind that is multiplied
  std::int64_t weights_bytes;  // of those that a call reads whole, if it has no product
  LastTensors inputs, outputs;
  std::uint64_t found_by;  // for find_node
};

/// Zero if there is no room.
std::uint32_t add_node(const Node& node);
Node& node_at(std::uint32_t index);

/// Call some microseconds before a module's call ends. Its products have emptied the caches.
void prefetch_node(std::uint32_t index);

/// By a key that stands for a module and its caller. Zero if there is none.
std::uint32_t find_node(std::uint64_t key);
/// Zero forgets it.
void set_node(std::uint64_t key, std::uint32_t index);

}  // namespace layertrace::engines::pytorch
