#pragma once

#include <array>
#include <optional>

#include "analyzer/derive/gpu_facts.h"

namespace layertrace::derive {

/// Gives each moment of a GPU's span to one kind of work, or to one cause of idleness.
class DeviceClock {
 public:
  /// Where work overlaps, the first of these takes the time.
  enum Kind : std::uint8_t {
    kCompute,
    kCollective,
    kHostToDevice,
    kDeviceToHost,
    kDeviceToDevice,
    kPeerToPeer,
    kOtherCopy,
    kSet,
    kKinds,
  };
  enum Cause : std::uint8_t { kHost, kOtherStream, kBetweenLaunches, kUnexplained, kCauses };

  /// Work that is ready starts sooner than this. Holistic Trace Analysis draws the same line.
  static constexpr Nanos kLongestLatency = 30'000;

  struct Work {
    Nanos start;
    Nanos end;
    Kind kind;
    std::uint64_t stream;
    std::optional<Nanos> launched;   // when its call began
    std::optional<Nanos> submitted;  // when that returned, if it does not wait for the work
    bool follows_other_gpu = false;  // work there had just ended
  };

  /// Work with no duration ends as it starts.
  static Work describe(const PlacedWork& placed);

  /// Takes work in order of starting. Returns how long the GPU was idle before it.
  Nanos add(const Work& work);

  /// Comes after the last `add`.
  void finish() { advance(busy_until_); }

  bool is_empty() const { return !first_start_; }
  Nanos span() const { return busy_until_ - first_start_.value_or(busy_until_); }
  Nanos time_in(Kind kind) const { return times_[kind]; }
  Nanos idle_for(Cause cause) const { return idle_[cause]; }
  Nanos idle() const;

  /// The union of the collectives, with what compute hides of them.
  Nanos all_collective_time() const { return all_collective_time_; }

 private:
  void advance(Nanos to);
  void explain_gap(const Work& next);

  std::optional<Nanos> first_start_;
  Nanos now_ = 0;  // all before it has been given out
  Nanos busy_until_ = 0;
  std::uint64_t last_stream_ = 0;  // of the work that ends then
  std::array<Nanos, kKinds> until_{};
  std::array<Nanos, kKinds> times_{};
  std::array<Nanos, kCauses> idle_{};
  Nanos all_collective_time_ = 0;
};

}  // namespace layertrace::derive
