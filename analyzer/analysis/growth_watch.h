#pragma once

#include <deque>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/growth_clock.h"
#include "analyzer/analysis/growth_layers.h"
#include "analyzer/analysis/growth_resident.h"
#include "analyzer/analysis/growth_series.h"
#include "analyzer/derive/blocks.h"
#include "analyzer/model/by_thread.h"

namespace layertrace::analysis {

using Place = std::pair<Space, StackId>;

/// What one stack did in one process.
struct StackHistory {
  Place place;
  LiveSeries series;
  Nanos first_born = 0;
  Amount late_peak;                // the most that it held after the last step
  Amount replaced;                 // blocks from before its first, each freed just as it allocated one
  std::int64_t sampled_frees = 0;  // in bytes
  ThreadId last_allocator{};
  std::uint32_t turns = 0;  // runs of allocations by one thread
  std::vector<ThreadId> late_releasers;
  std::unique_ptr<LastingLayers> layers;
};

struct ProcessHistory {
  /// Whether the space's blocks count in the resident set.
  bool is_resident(Space space) const {
    return space == Space::kHost || space == Space::kMapped || (space == Space::kTensor && !has_device_tensors);
  }

  std::optional<SteadyState> steady;
  std::vector<StackHistory> stacks;  // those that are live at the end, or changed in the steady state
  bool has_device_tensors = false;
  bool exited = false;
  std::uint64_t heap_sample_bytes = 0;

  /// If its recording began late: how many older blocks it kept freeing through the steady state.
  std::map<Space, std::int64_t> unseen_frees;
  ResidentRise resident;
};

/// Follows the live memory of each stack of the current process.
class GrowthWatch {
 public:
  explicit GrowthWatch(const Context& context);

  /// Stacks that are the same in the source come as one.
  ProcessHistory end_process(const Process& process);

 private:
  /// A thread's latest call, while that could still be one half of a resize.
  struct ThreadState {
    derive::RangeNodeId layer{};
    StackHistory* allocator = nullptr;
    std::optional<std::pair<Nanos, std::uint64_t>> released;  // when it was born, and its size
  };

  void on_allocated(const derive::BlockAllocated& block);
  void on_released(const derive::BlockReleased& block);
  void on_unmatched(const derive::UnmatchedRelease& release);
  void on_file(const FileAccess& access);
  void on_range_change(ThreadId thread);

  void advance(Nanos time);
  StackHistory& history_at(Nanos time, Place place);
  StackHistory& add_history(Nanos time, Place place);
  void halve();
  void change(StackHistory& history, Amount amount);

  const Context& context_;
  Nanos start_ = 0;
  Checkpoints checkpoints_;
  ProcessTotals activity_;
  std::deque<StackHistory> histories_;
  std::array<std::vector<StackHistory*>, kSpaceNames.size()> by_stack_;
  ByThread<ThreadState> threads_;
  std::map<Space, LiveSeries> unseen_frees_;
  std::vector<ResidentSample> resident_;
  bool is_late_ = false;
  bool has_ranges_ = false;
  bool has_device_tensors_ = false;
};

}  // namespace layertrace::analysis
