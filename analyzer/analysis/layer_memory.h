#pragma once

#include <array>
#include <unordered_map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/blocks.h"
#include "analyzer/derive/layer_shape.h"
#include "analyzer/model/by_thread.h"

namespace layertrace::analysis {

/// What each layer's thread allocates during its calls. An allocation only moves its thread's counters, which are read
/// when a range begins and ends.
class LayerMemory {
 public:
  struct Usage {
    std::uint64_t allocated = 0;
    std::optional<std::uint64_t> peak = 0;
  };
  /// By space. None where the layer's thread was not followed.
  using Figures = std::array<std::optional<Usage>, kSpaceNames.size()>;

  explicit LayerMemory(const Context& context);

  Figures of(const derive::Layer& layer, const std::vector<const Figures*>& children) const;

 private:
  struct Counter {
    std::uint64_t allocated = 0;
    std::int64_t level = 0;  // allocated less freed
    std::int64_t high = 0;   // the highest level since the innermost range began
  };
  using Counters = std::array<Counter, kSpaceNames.size()>;
  struct ThreadState {
    Counters now;
    std::vector<std::pair<derive::RangeNodeId, Counters>> at_beginnings;
  };

  void on_allocated(const derive::BlockAllocated& block);
  void on_released(const derive::BlockReleased& block);
  void on_entered(const derive::RangeEntered& event);
  void on_left(const derive::RangeLeft& event);

  Context context_;
  std::unordered_map<derive::RangeNodeId, std::array<Usage, kSpaceNames.size()>> layers_;
  std::array<bool, kSpaceNames.size()> is_followed_{};
  bool is_heap_sampled_ = false;

  // Of the current process.
  ByThread<ThreadState> threads_;
};

}  // namespace layertrace::analysis
