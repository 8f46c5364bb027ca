#pragma once

#include <array>
#include <deque>
#include <limits>
#include <optional>
#include <queue>
#include <set>
#include <vector>

#include "analyzer/derive/sparse_times.h"
#include "analyzer/derive/steps.h"
#include "analyzer/model/hash_map.h"

namespace layertrace::analysis {

/// What a moment can be spent on. It goes to the first that applies.
enum class Activity : std::uint8_t {
  // Of the whole process.
  kKernel,
  kCollective,
  kUpload,
  kDownload,
  kDeviceCopy,
  kPageableUpload,
  kPageableDownload,
  kDriverCompile,
  kCupti,
  kQueued,  // the GPU is idle, although its next work had been launched in time
  // Of one thread.
  kRecorder,
  kCompile,
  kRead,
  kPreprocess,
  kWrite,
  kPostprocess,
  kReceive,  // from a pipe or a socket
  kSynchronize,
  kCall,
  kHost,
};
inline constexpr std::size_t kActivities = index_of(Activity::kHost) + 1;

/// Time by activity.
using ClockReading = std::array<Nanos, kActivities>;

/// Charges each moment of one process to one activity, and reads the totals at both ends of each step. A step's parts
/// are the difference of two readings, so they add up to it.
///
/// Calls are told of when they return, and GPU work later still, so both are queued and then swept in order.
class StepClock {
 public:
  static constexpr std::uint32_t kNoStep = std::numeric_limits<std::uint32_t>::max();

  struct Interval {
    bool operator<(const Interval& other) const { return end > other.end; }

    Nanos start;
    Nanos end;
    Activity activity;
    ThreadId thread{};  // for GPU work, the one that launched it
    NameId function{};
    std::uint32_t step = kNoStep;
    Nanos gap = 0;  // for GPU work: how long the GPU had been waiting for its launch
  };

  struct TimedStep {
    derive::Step step;
    // These take in its GPU work.
    Nanos start = step.start;
    Nanos end = step.end;
    derive::SparseTimes at_start{};
    derive::SparseTimes at_end{};
    // Waits for the GPU that fetched nothing, after which the step launched more.
    std::uint64_t needless_syncs = 0;
    Nanos sync_cost = 0;
    NameId sync_function{};
  };

  /// In order of their starts.
  void add_step(const derive::Step& step);

  /// Where steps have no thread of their own, only those that run them count for more than CUDA calls.
  void add_driver(ThreadId thread) { drivers_.insert(thread); }

  void add_host(const Interval& interval);

  /// Work is expected when it starts, and added in the same order once its launch is known.
  void expect_work(Nanos start) { expected_.push_back(start); }
  void add_work(const Interval& interval);
  void settle_work();

  std::deque<TimedStep> finish();

 private:
  static constexpr std::size_t kFirstOfThread = index_of(Activity::kRecorder);

  /// Its own clock stands still while an activity of the whole process goes on.
  struct Lane {
    std::array<std::int32_t, kActivities> open{};
    ClockReading totals{};
    Nanos charged = 0;
  };
  struct Mark {
    bool operator<(const Mark& other) const { return time > other.time; }

    Nanos time;
    std::uint32_t step;
    bool is_start;
  };

  void sweep_if_full();
  void sweep(Nanos until);
  void advance(Nanos time);
  Lane& charged_lane(ThreadId thread);
  void begin(const Interval& interval);
  void end(const Interval& interval);
  void count(const Interval& interval, int change);
  void judge_last_sync(const Interval& work);
  ClockReading read(const derive::Step& step);

  std::deque<TimedStep> steps_;
  std::set<ThreadId> drivers_;
  bool has_lanes_ = false;

  std::deque<Interval> host_;
  std::deque<Interval> work_;
  std::deque<Nanos> expected_;
  std::priority_queue<Mark> marks_;
  std::priority_queue<Interval> open_;

  std::optional<Nanos> now_;
  Nanos free_time_ = 0;  // in which no activity of the whole process went on
  Lane process_;
  HashMap<ThreadId, Lane> lanes_;

  std::optional<Interval> last_sync_;
  bool downloaded_ = false;  // since the wait before
  std::uint32_t last_step_ = kNoStep;
};

}  // namespace layertrace::analysis
