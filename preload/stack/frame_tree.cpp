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
  const Node* nodes = nodes_.load(std::memory_order_acquire);
  if (nodes != nullptr && kFirstNode <= caller && caller < kEndOfNodes) {
    int listed = 0;
    for (std::uint32_t callee = nodes[caller].latest_callee; callee != 0; callee = nodes[callee].sibling, ++listed) {
      if (nodes[callee].location == location) return callee;
    }
    if (listed < kMostInList && last_frame_.load(std::memory_order_relaxed) < kEndOfNodes) return 0;
  }
  return unlisted_.find(key_of(caller, location));
}

std::uint64_t FrameTree::add(std::uint64_t caller, std::uint32_t location) {
  const std::uint64_t callee = last_frame_.load(std::memory_order_relaxed) + 1;
  last_frame_.store(callee, std::memory_order_relaxed);
  if (callee == kFirstNode) nodes_ = sys::map_array<Node>(kEndOfNodes).data();
  Node* nodes = nodes_.load(std::memory_order_relaxed);
  if (nodes != nullptr && kFirstNode <= caller && callee < kEndOfNodes) {
    // Written first, so that a fresh page faults once.
    nodes[callee].location = location;
    const std::uint32_t latest = nodes[callee].sibling = nodes[caller].latest_callee;
    int listed = 0;
    for (std::uint32_t other = latest; other != 0; other = nodes[other].sibling) ++listed;
    if (listed < kMostInList) {
      nodes[caller].latest_callee.store(callee, std::memory_order_release);
      return callee;
    }
  }
  unlisted_.store(key_of(caller, location), callee);
  return callee;
}

}  // namespace layertrace::stack
