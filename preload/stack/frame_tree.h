#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "preload/record/dictionary.h"

namespace layertrace::stack {

/// The ids of frames, each of which stands for a location and all its callers.
class FrameTree {
 public:
  explicit FrameTree(record::Dictionary& dictionary) : dictionary_(dictionary) {}

  /// A way down the tree. It takes the dictionary's lock only if it has to define a frame, and keeps it from then on.
  class Descent {
   public:
    /// Zero is the root.
    Descent(FrameTree& tree, std::uint64_t start) : tree_(tree), frame_(start) {}

    void enter(std::uint32_t location) {
      const std::uint64_t known = has_defined_ ? 0 : tree_.find(frame_, location);
      frame_ = known != 0 ? known : define(location);
    }

    std::uint64_t frame() const { return frame_; }
    bool has_defined() const { return has_defined_; }

   private:
    std::uint64_t define(std::uint32_t location);

    FrameTree& tree_;
    std::uint64_t frame_;
    bool has_defined_ = false;
    std::optional<record::Dictionary::Writer> writer_;
  };

 private:
  static constexpr unsigned kFrameBits = 22;
  static constexpr unsigned kLocationBits = 64 - 2 * kFrameBits;

  /// Importing PyTorch makes three million, so each is one word.
  struct Node {
    std::uint64_t location : kLocationBits;
    std::uint64_t sibling : kFrameBits;
    std::uint64_t latest_callee : kFrameBits;
  };
  using NodeWord = std::atomic<std::uint64_t>;

  // A short-lived process does without nodes.
  static constexpr std::uint64_t kFirstNode = 128;
  static constexpr std::uint64_t kEndOfNodes = 1U << kFrameBits;
  static constexpr int kMostInList = 6;

  static std::uint64_t key_of(std::uint64_t caller, std::uint32_t location) {
    return sys::mix(sys::mix(0, caller), location);
  }

  static Node read(const NodeWord& word) { return std::bit_cast<Node>(word.load(std::memory_order_acquire)); }
  static void write(NodeWord& word, Node node) {
    word.store(std::bit_cast<std::uint64_t>(node), std::memory_order_release);
  }
  static bool can_list(std::uint64_t caller, std::uint32_t location) {
    return kFirstNode <= caller && caller < kEndOfNodes && location >> kLocationBits == 0;
  }

  std::uint64_t find(std::uint64_t caller, std::uint32_t location) const;
  std::uint64_t add(std::uint64_t caller, std::uint32_t location);

  record::Dictionary& dictionary_;
  std::atomic<std::uint64_t> last_frame_ = 0;
  // By id. A start-up's frames are mostly under recent ones, and in one large table each would be a miss.
  std::atomic<NodeWord*> nodes_ = nullptr;
  sys::WordMap unlisted_{20};  // by caller and location
};

}  // namespace layertrace::stack
