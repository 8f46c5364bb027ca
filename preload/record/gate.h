#pragma once

#include <atomic>

#include "preload/record/lane.h"
#include "schema/switch_records.h"

namespace layertrace::record {

class Recorder;

/// The user's settings for a stream.
struct Settings {
  schema::Choices choices{};
  std::uint64_t duration_ns = 0;  // of each stretch whose request names no end; zero for no limit
  bool waits_for_output = false;  // however slow it is
  schema::SwitchRequest schedule{};
};

/// Decides which subjects are recorded now. Its state is one word in the spool's header, where another process can
/// ring for attention. It has no thread and no timer: whoever next asks does the work.
class Gate {
 public:
  explicit Gate(Recorder& recorder) : recorder_(recorder) {}

  /// Call before any thread can ask. `inherited` is the request that the process's parent is under.
  void open(const sys::SignalsBlocked& blocked, const Settings& settings, schema::SwitchRequest inherited);

  /// Whether calls of a subject are to be recorded, or at least counted as lost. The caller is the lane's writer, and
  /// does not hold the definitions' lock.
  [[gnu::always_inline]] bool wants(schema::Word subject, Lane& lane) {
    const std::uint32_t state = word().load(std::memory_order_relaxed);
    if ((state & kNews) != 0 || ((state & kTimed) != 0 && --lane.calls_until_look <= 0)) [[unlikely]] {
      return wants_after_look(subject, lane);
    }
    return (state & subject) != 0;
  }

  /// True if the subject is recorded and nothing else has to be seen to.
  [[gnu::always_inline]] bool is_clear(schema::Word subject) const {
    return (word().load(std::memory_order_relaxed) & (subject | kNews | kTimed | kLosing)) == subject;
  }

  /// True if none of the subjects is recorded and nothing else has to be seen to.
  [[gnu::always_inline]] bool is_shut(schema::Word subjects) const {
    return (word().load(std::memory_order_relaxed) & (subjects | kNews | kTimed)) == 0;
  }

  /// As of the last look. Any thread may ask these, under any lock.
  bool has(schema::Word subject) const { return (word().load(std::memory_order_relaxed) & subject) != 0; }
  bool is_losing() const { return has(kLosing); }
  bool is_recording() const { return has(schema::kSamples) && !is_losing(); }

  /// When recording last paused, by sys::Clock. Zero if it never has.
  schema::Ticks paused_at() const { return paused_at_.load(std::memory_order_relaxed); }

  /// Has the next thread to ask take a look. It takes no lock.
  void ask_for_look() { word().fetch_or(kAttention); }

  /// Acts on whatever has happened: a request, the time, or the state of the output.
  void look();

 private:
  static constexpr std::uint32_t kLosing = 1U << 9U;  // calls are counted, and not written
  static constexpr std::uint32_t kTimed = 1U << 10U;  // something will happen by the clock
  static constexpr std::uint32_t kAttention = 1U << 11U;
  static constexpr std::uint32_t kNews = kAttention | schema::SpoolHeader::kBell;
  static constexpr std::uint64_t kNever = schema::SwitchRequest::kNever;

  struct Now {
    schema::ClockReading clock;
    std::uint64_t unix_ns;

    /// In ticks of the stream, and never before its start.
    schema::Ticks ticks_at(std::uint64_t other_unix_ns) const;
  };

  std::atomic_ref<std::uint32_t> word() const { return std::atomic_ref(*word_); }

  bool wants_after_look(schema::Word subject, Lane& lane);
  void settle(const sys::SignalsBlocked& blocked, bool is_first);
  void adopt(schema::SwitchRequest request);
  void turn(bool on, schema::SwitchCause cause, schema::Ticks time);
  void publish(const Now& now);

  Recorder& recorder_;
  std::uint32_t closed_ = 0;
  std::uint32_t* word_ = &closed_;
  std::atomic<schema::Ticks> next_look_ = kNever;  // by sys::Clock
  std::atomic<schema::Ticks> paused_at_ = 0;

  // Under the definitions' lock.
  Settings settings_;
  schema::SwitchRequest request_{};
  schema::SwitchRequest last_heard_{};
  std::uint64_t resting_until_ = 0;  // for a slow output, by the wall clock
  schema::Ticks last_turn_ = 0;
  bool is_on_ = true;
  bool is_full_ = false;
};

}  // namespace layertrace::record
