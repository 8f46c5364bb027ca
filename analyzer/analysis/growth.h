#pragma once

// Whether a stack's live memory keeps rising. docs/metrics.md gives the rule.

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/derive/step_finder.h"

namespace layertrace::analysis {

struct Amount {
  Amount operator+(const Amount& other) const { return {bytes + other.bytes, blocks + other.blocks}; }
  std::uint64_t bytes = 0;
  std::int64_t blocks = 0;
};

/// The moments of one process at which every stack's live memory is sampled: the ends of evenly spaced steps, or
/// where there are too few, even amounts of active time.
class Checkpoints {
 public:
  Checkpoints() = default;
  Checkpoints(const std::vector<derive::Step>& steps, Nanos start);

  /// Moves to the time of an event. Returns how many times every other checkpoint was dropped, to make room.
  unsigned advance(Nanos time) { return time <= next_decision_ && !by_time_ ? 0 : pass(time); }

  /// Call after the last event.
  void finish(Nanos end);

  std::size_t passed() const { return passed_; }
  bool follow_steps() const { return !by_time_; }

  /// The first checkpoint after warm-up, or none if the process is too short to judge.
  std::optional<std::size_t> first_steady() const;

  /// Only where there is a first.
  std::size_t last() const { return times_.size() - 1; }

  std::size_t steady_steps() const { return steady_steps_; }
  Nanos time_of(std::size_t checkpoint) const { return times_[checkpoint]; }

 private:
  unsigned pass(Nanos time);

  bool by_time_ = true;
  std::vector<Nanos> times_;
  std::size_t passed_ = 0;
  std::size_t steady_steps_ = 0;
  Nanos next_decision_ = 0;

  Nanos start_ = 0;
  Nanos last_event_ = 0;
  Nanos active_ = 0;
  Nanos spacing_ = 1'000'000;
};

/// One stack's live memory at each checkpoint. It stores only what changes.
class LiveSeries {
 public:
  /// For changing the live amount, when `passed` checkpoints are behind.
  Amount& change(std::size_t passed) {
    if (passed != 0 && (history_.empty() || history_.back().before != passed)) history_.push_back({passed, live_});
    return live_;
  }

  /// Keeps the odd checkpoints, as Checkpoints does.
  void halve();

  void add(const LiveSeries& other);

  const Amount& live() const { return live_; }
  const Amount& at(std::size_t checkpoint) const;

  bool is_growing(std::size_t first, std::size_t last) const;

 private:
  struct Past {
    std::size_t before;  // it held at the checkpoints before this one, back to the previous entry's
    Amount amount;
  };

  Amount live_;
  std::vector<Past> history_;
};

}  // namespace layertrace::analysis
