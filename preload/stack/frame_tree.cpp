#include "preload/stack/frame_tree.h"

#include "preload/sys/memory.h"

namespace layertrace::stack {

std::uint64_t FrameTree::Descent::define(std::uint32_t location) {
  if (!writer_) writer_.emplace(tree_.dictionary_);
  if (const std::uint64_t known = has_defined_ ? 0 : tree_.find(frame_, location); known != 0) return known;
  has_defined_ = true;
  // Before any other thread can find it.
  const schema::FrameId callee{tree_.last_frame_.load(std::memory_order_relaxed) + 1};
  writer_->define(schema::Frame{callee, schema::FrameId{frame_}, schema::LocationId{location}});
  return tree_.add(frame_, location);
}

std::uint64_t FrameTree::find(std::uint64_t caller, std::uint32_t location) const {
  const NodeWord* nodes = nodes_.load(std::memory_order_acquire);
  if (nodes != nullptr && can_list(caller, location)) {
    int listed = 0;
    for (std::uint64_t callee = read(nodes[caller]).latest_callee; callee != 0; ++listed) {
      const Node node = read(nodes[callee]);
      if (node.location == location) return callee;
      callee = node.sibling;
    }
    if (listed < kMostInList && last_frame_.load(std::memory_order_relaxed) < kEndOfNodes) return 0;
  }
  return unlisted_.find(key_of(caller, location));
}

std::uint64_t FrameTree::add(std::uint64_t caller, std::uint32_t location) {
  const std::uint64_t callee = last_frame_.load(std::memory_order_relaxed) + 1;
  last_frame_.store(callee, std::memory_order_relaxed);
  if (callee == kFirstNode) nodes_ = sys::map_array<NodeWord>(kEndOfNodes).data();
  NodeWord* nodes = nodes_.load(std::memory_order_relaxed);
  if (nodes != nullptr && can_list(caller, location) && callee < kEndOfNodes) {
    Node parent = read(nodes[caller]);
    // Written even if it is not listed, so that a fresh page faults once.
    write(nodes[callee], {location, parent.latest_callee, 0});
    int listed = 0;
    for (std::uint64_t other = parent.latest_callee; other != 0; other = read(nodes[other]).sibling) ++listed;
    if (listed < kMostInList) {
      parent.latest_callee = callee;
      write(nodes[caller], parent);
      return callee;
    }
  }
  unlisted_.store(key_of(caller, location), callee);
  return callee;
}

}  // namespace layertrace::stack
