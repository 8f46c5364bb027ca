#pragma once

// When a process's stacks are sampled, and which of those samples are its steady state. See docs/leaks.md.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/derive/steps.h"

namespace layertrace::analysis {

/// What the samples are evenly spaced in.
enum class Basis {
  kTime,
  kSteps,
  kRequests,  // each a prompt, and the tokens that are decoded after it
  kBatches,   // the same, but they overlap, so several may begin in one step
  kTokens,    // of too few requests to tell what outlives one
};
inline constexpr std::array kBasisNames{"time", "steps", "requests", "batches", "tokens"};

/// What a whole process has done so far.
struct ProcessTotals {
  std::uint64_t stacks = 0;
  std::int64_t live_blocks = 0;
  std::int64_t live_bytes = 0;  // without mappings
  std::uint64_t read_bytes = 0;
};

struct Checkpoint {
  Nanos time;
  std::int64_t position;  // in the basis: steps, requests, or active time
  std::size_t steps = 0;
  ProcessTotals activity;    // only by time
  std::uint64_t tokens = 0;  // of the step that ends here, if known
};

/// The checkpoints after warm-up and before the clean-up.
struct SteadyState {
  Basis basis;
  std::size_t first;
  std::vector<Checkpoint> points;
};

class Checkpoints {
 public:
  Checkpoints() = default;
  Checkpoints(const std::vector<derive::Step>& steps, Nanos start);

  /// Moves to the time of an event. Returns how many times every other checkpoint was dropped, to make room.
  unsigned advance(Nanos time, const ProcessTotals& activity) {
    if (time <= next_step_) return 0;
    if (basis_ == Basis::kTime) {
      active_ += std::clamp<Nanos>(time - last_event_, 0, kLongestGap);
      if (active_ < due()) [[likely]] {
        last_event_ = std::max(time, last_event_);
        return 0;
      }
    }
    return pass(time, activity);
  }

  std::size_t passed() const { return passed_; }

  /// The same, but with those that were dropped.
  std::uint32_t ever_passed() const { return ever_passed_; }

  /// Always, where there are no steps.
  bool is_after_steps(Nanos time) const { return time > last_step_; }

  /// Call after the last event. None if the process was too short, or never settled.
  std::optional<SteadyState> steady_state(Nanos end) const;

 private:
  // A longer silence counts as this much, so that waiting for traffic does not look like the end of growth.
  static constexpr Nanos kLongestGap = 10'000'000;

  Nanos due() const { return static_cast<Nanos>(passed_ + 1) * spacing_; }
  unsigned pass(Nanos time, const ProcessTotals& activity);

  Basis basis_ = Basis::kTime;
  std::vector<Checkpoint> points_;
  std::size_t passed_ = 0;
  std::uint32_t ever_passed_ = 0;
  Nanos next_step_ = -1;
  Nanos last_step_ = -1;

  Nanos start_ = 0;
  Nanos last_event_ = 0;
  Nanos active_ = 0;
  Nanos spacing_ = 1'000'000;
};

}  // namespace layertrace::analysis
