#pragma once

#include <vector>

#include "analyzer/model/hash_map.h"
#include "analyzer/table/cell.h"

namespace layertrace::exports {

/// Equal frames share their texts, so where those lie is enough to know one by.
using FrameKey = std::pair<std::pair<std::uintptr_t, std::uintptr_t>, std::uint64_t>;

inline FrameKey key_of(const Frame& frame) {
  const auto place = [](std::string_view text) { return reinterpret_cast<std::uintptr_t>(text.data()); };
  return {{place(frame.function), place(frame.module)}, frame.offset};
}

/// Stacks that share their callers. Node 0 is the root.
class StackTree {
 public:
  struct Node {
    std::uint32_t caller = 0;
    std::uint32_t label = 0;
  };

  /// The frames are innermost first. `label` gives a number for each distinct one, and those that get the same merge.
  template <class Label>
  std::uint32_t add(const std::vector<Frame>& frames, Label label) {
    std::uint32_t node = 0;
    for (std::size_t left = frames.size(); left > 0; --left) {
      const Frame& frame = frames[left - 1];
      const auto [known, is_new] = labels_.try_emplace(key_of(frame));
      if (is_new) known.value() = label(frame);
      node = child(node, known->second);
    }
    return node;
  }

  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::uint32_t child(std::uint32_t caller, std::uint32_t label) {
    const auto [entry, is_new] = ids_.try_emplace({caller, label}, nodes_.size());
    if (is_new) nodes_.push_back({caller, label});
    return entry->second;
  }

  std::vector<Node> nodes_{1};
  HashMap<FrameKey, std::uint32_t> labels_;
  HashMap<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> ids_;
};

}  // namespace layertrace::exports
