#include "analyzer/analysis/layer_tensors.h"

#include <algorithm>

#include "analyzer/derive/tensor_text.h"

namespace layertrace::analysis {

void LayerTensors::Commonest::add(List list) {
  constexpr std::size_t kMost = 32;
  if (list.shapes == NameId{}) return;
  auto entry = std::ranges::find(counts_, list, [](const auto& counted) { return counted.first; });
  if (entry == counts_.end()) {
    entry = counts_.size() < kMost
                ? counts_.insert(counts_.end(), {list, 0})
                : std::ranges::min_element(counts_, {}, [](const auto& each) { return each.second; });
  }
  *entry = {list, entry->second + 1};
  std::rotate(entry, entry + 1, counts_.end());
}

/// Of several that are as common, the latest: the first calls are the least like the rest.
LayerTensors::List LayerTensors::Commonest::get() const {
  const auto commonest = std::max_element(counts_.rbegin(), counts_.rend(),
                                          [](const auto& one, const auto& other) { return one.second < other.second; });
  return commonest == counts_.rend() ? List() : commonest->first;
}

LayerTensors::LayerTensors(const Context& context) : context_(context) {
  context.bus.on(this, &LayerTensors::on_scope);
  context.bus.on(this, &LayerTensors::on_operator);
}

void LayerTensors::on_scope(const ScopeTensors& event) {
  if (!context_.covers(event.time)) return;
  Node& node = nodes_[context_.open_ranges.innermost_scope(event.thread)];
  node.inputs.add({event.inputs});
  node.outputs.add({event.outputs});
}

void LayerTensors::on_operator(const OperatorBegin& event) {
  if (event.input_shapes == NameId{} || !context_.covers(event.time)) return;
  nodes_[context_.open_ranges.innermost(event.thread)].inputs.add({event.input_shapes, event.input_types, true});
}

std::string LayerTensors::text_of(List list) const {
  const std::string& shapes = context_.catalog[list.shapes];
  return list.is_imported ? derive::tensors_among(shapes, context_.catalog[list.types]) : shapes;
}

LayerTensors::Figures LayerTensors::of(derive::RangeNodeId layer) const {
  const auto found = nodes_.find(layer);
  if (layer == derive::RangeNodeId{} || found == nodes_.end()) return {};
  const auto& [inputs, outputs] = found->second;
  return {text_of(inputs.get()), text_of(outputs.get()), inputs.varies() || outputs.varies()};
}

}  // namespace layertrace::analysis
