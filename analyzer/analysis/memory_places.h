#pragma once

#include <limits>
#include <set>
#include <span>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/steps.h"

namespace layertrace::analysis {

/// When and where in a run something was allocated.
struct MemoryPlace {
  const Process* process = nullptr;  // null for nowhere
  Nanos time = 0;
  std::optional<std::size_t> step;
  derive::RangeNodeId layer{};
};

/// Tells the step and the layer of each allocation. It is asked in order of time.
class MemoryPlaces {
 public:
  explicit MemoryPlaces(const Context& context);

  /// A thread that runs steps is in its own. Any other is in the one that is under way, if just one is. Null for none:
  /// copying an optional for every block showed in the report's time.
  const derive::Step* step_at(Nanos time, const auto& thread) {
    if (time >= next_change_) [[unlikely]] {
      advance(time);
    }
    return owners_.empty() || open_.empty() ? only_open_step() : step_of(thread);
  }

  std::size_t number_of(const derive::Step& step) const { return &step - steps_.data(); }

  derive::RangeNodeId layer_at(Nanos time, ThreadId thread, bool is_in_step) const;

  MemoryPlace place(Nanos time, ThreadId thread, const derive::Step* step) const;

  // Of the current process.
  const Process& process() const { return *process_; }
  std::span<const derive::Step> steps() const { return steps_; }

  /// For finishing. Null outside any layer.
  Cell path_of(derive::RangeNodeId layer) const;

 private:
  void advance(Nanos time);
  const derive::Step* step_of(std::optional<ThreadId> thread) const;
  const derive::Step* only_open_step() const { return open_.size() == 1 ? &steps_[open_.front()] : nullptr; }

  Context context_;
  HashMap<derive::RangeNodeId, std::string_view> paths_;

  const Process* process_ = nullptr;
  std::span<const derive::Step> steps_;
  std::set<ThreadId> owners_;  // empty if the steps are all one thread's
  std::vector<std::size_t> open_;
  std::size_t next_step_ = 0;
  Nanos next_change_ = std::numeric_limits<Nanos>::max();
};

}  // namespace layertrace::analysis
