#pragma once

#include <deque>
#include <map>

#include "analyzer/derive/graph_nodes.h"
#include "analyzer/derive/launch_table.h"

namespace layertrace::derive {

/// Joins GPU work to the call that gave it, by correlation id, however late it ran.
class LaunchTracker {
 public:
  LaunchTracker(EventBus& bus, RangeTree& tree, const RangeTracker& ranges, LibraryTracker& libraries);

  /// `was_cut` if the process ran on beyond the events that were played.
  void end_process(Nanos end, bool was_cut);

 private:
  /// The latest graph launches that ran work of a layer. Several may be running at once.
  struct RecentLaunches {
    std::array<std::uint64_t, 32> serials{};
    std::size_t count = 0;
  };

  void on_call(const ApiCallBegan& event);
  void on_submission(const Submission& event);
  Launch& launch_at(const Moment& moment, Correlation correlation);

  void place_until(Nanos time);
  void place(const GpuWork& work);
  bool is_collective(const PlacedWork& placed);
  void note_replay(RangeNodeId layer, const Launch& launch, Nanos time);

  const EventBus& bus_;
  const RangeTree& tree_;
  const RangeTracker& ranges_;
  LibraryTracker& libraries_;
  GraphNodes graphs_;
  LaunchTable launches_;
  std::size_t placed_ = 0;
  const Steps* steps_ = &kNoSteps;
  std::deque<GpuWork> waiting_;
  std::map<std::uint64_t, GraphNodes::Update> updates_;  // of the graphs of recent launches, by serial
  HashMap<RangeNodeId, RecentLaunches> replays_;
  HashMap<NameId, bool> collective_kernels_;
};

}  // namespace layertrace::derive
