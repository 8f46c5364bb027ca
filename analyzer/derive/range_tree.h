#pragma once

#include <vector>

#include "analyzer/model/hash_map.h"
#include "analyzer/model/ids.h"

namespace layertrace::derive {

/// Zero is the root, which stands for "inside no range".
enum class RangeNodeId : std::uint32_t {};

struct RangeNode {
  RangeNodeId parent{};
  NameId domain{};
  NameId name{};
  std::vector<RangeNodeId> children;  // in order of first appearance
  bool repeats = false;               // some process entered it more than once
};

/// Every path of nested ranges that has occurred, across threads and processes.
class RangeTree {
 public:
  RangeNodeId child(RangeNodeId parent, NameId domain, NameId name) {
    const auto [entry, is_new] = ids_.try_emplace({{parent, domain}, name}, static_cast<RangeNodeId>(nodes_.size()));
    if (is_new) {
      nodes_[index_of(parent)].children.push_back(entry->second);
      nodes_.push_back({parent, domain, name});
    }
    return entry->second;
  }

  const RangeNode& operator[](RangeNodeId id) const { return nodes_[index_of(id)]; }
  void mark_repeating(RangeNodeId id) { nodes_[index_of(id)].repeats = true; }

 private:
  std::vector<RangeNode> nodes_{1};
  HashMap<std::pair<std::pair<RangeNodeId, NameId>, NameId>, RangeNodeId> ids_;
};

/// One call of a range.
struct RangeClosed {
  RangeNodeId node;
  Nanos start;
  Nanos end;
  Nanos self;     // during which none of its children was open
  bool finished;  // false if it was still open when the process ended
};

/// A range that could not be placed in the tree as it was.
struct RangeIrregularity {
  enum class What { kEndWithoutBegin, kOutlivedParent, kTooDeep } what;
};

}  // namespace layertrace::derive
