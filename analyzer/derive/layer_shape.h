#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/derive/range_tree.h"
#include "analyzer/model/catalog.h"

namespace layertrace::derive {

enum class LayerKind { kModel, kBlock, kGroup, kOp };

/// A node of the layer tree, and the ranges that it sums.
struct Layer {
  bool holds_blocks() const;

  std::string name;
  NameId domain{};
  LayerKind kind = LayerKind::kOp;
  std::vector<RangeNodeId> members;  // none for a group that only gives a stack a parent of its own
  bool repeats = false;
  std::vector<Layer> children;
};

/// Reads structure into the tree of ranges, from the numbers in siblings' names. See docs/metrics.md.
/// A node for which `occurred` is false is left out, with all below it.
std::vector<Layer> shape_layers(const RangeTree& tree, const Catalog& catalog,
                                const std::function<bool(RangeNodeId)>& occurred);

}  // namespace layertrace::derive
