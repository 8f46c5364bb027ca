#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "analyzer/analysis/memory_places.h"
#include "analyzer/derive/blocks.h"

namespace layertrace::analysis {

/// What is allocated and freed in each step.
class MemorySteps {
 public:
  struct Use {
    std::uint64_t allocations = 0;
    std::uint64_t allocated = 0;
    std::uint64_t frees = 0;
    std::uint64_t freed = 0;
    std::uint64_t peak = 0;
  };

  explicit MemorySteps(const MemoryPlaces& places) : places_(places) {}

  /// `live` counts the block, in both.
  void allocate(const derive::BlockAllocated& block, std::size_t step, std::uint64_t live) {
    Use& use = use_in(block.space, step, live);
    use.allocations += block.count;
    use.allocated += block.size;
  }

  void release(const derive::BlockReleased& block, std::size_t step, std::uint64_t live) {
    Use& use = use_in(block.space, step, live);
    use.frees += block.count;
    use.freed += block.size;
  }

  void end_process();

  /// In all processes.
  std::uint64_t count() const { return steps_; }

  /// Over whole steps. None if there are none.
  std::optional<std::uint64_t> median(Space space, std::uint64_t Use::*figure) const;
  Cell mean(Space space, std::uint64_t Use::*figure) const;

  Table table() const;

 private:
  struct Row {
    const Process* process;
    std::size_t step;
    Space space;
    bool partial;
    Use use;
  };

  Use& use_in(Space space, std::size_t step, std::uint64_t live) {
    std::vector<Use>& uses = uses_[index_of(space)];
    if (uses.empty()) [[unlikely]] {
      make_room(uses);
    }
    uses[step].peak = std::max(uses[step].peak, live);
    return uses[step];
  }

  void make_room(std::vector<Use>& uses) const;

  const MemoryPlaces& places_;
  std::array<std::vector<Use>, kSpaceNames.size()> uses_;  // of the current process
  std::deque<Row> rows_;
  std::uint64_t steps_ = 0;
  std::array<std::uint64_t, kSpaceNames.size()> whole_steps_{};  // of the processes in which each was recorded
};

}  // namespace layertrace::analysis
