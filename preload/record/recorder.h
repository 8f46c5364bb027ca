#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "preload/record/gate.h"
#include "preload/record/lane.h"
#include "preload/record/spool.h"
#include "preload/record/stream.h"
#include "preload/record/subjects.h"
#include "preload/sys/clock.h"

namespace layertrace::record {

/// Takes records from lanes to the capture. A writer whose block is full compresses and writes it itself, so memory
/// is bounded and nothing is dropped, unless the output fails or is very slow.
///
/// Locks, outermost first: a lane writer's own, and last among those the definitions'; the list of lanes,
/// Lane::drain_mutex, then those of Stream and its files.
class Recorder {
 public:
  struct Origin {
    std::string_view directory;
    std::string_view host;
    int pid;
    const Recorder* forked_from;  // or null
  };

  /// Returns zero, an error or Stream::kCapReached.
  int open(const sys::SignalsBlocked& blocked, const Origin& origin, const Settings& settings);

  /// Gives a lane a block and a number. A lane that had a writer before is drained first. False if there is no memory.
  bool start_lane(const sys::SignalsBlocked& blocked, Lane& lane, std::optional<std::uint32_t> number = {});

  /// Only the lane's writer may call this. `now` is a reading of sys::Clock.
  template <class Record>
  void append(Lane& lane, schema::Ticks now, const Record& record, std::string_view text = {}) {
    if (const schema::Word subject = subject_of(record); subject == kLasting) {
      if (!gate_.has(kLasting)) return;
    } else if (subject != 0 && !gate_.is_clear(subject) && !admit(lane, subject, schema::is_call(Record::kKind))) {
      return;
    }
    const std::size_t words = schema::row_words(schema::kFieldCount<Record>, text.size());
    const schema::Ticks time = lane_time(lane, now);
    if (failed_.load(std::memory_order_relaxed) ||
        (lane.used_words + words > lane.capacity_words && !recycle(lane, time))) [[unlikely]] {
      if constexpr (schema::is_call(Record::kKind)) count_loss(schema::LossCounter::kOutputFailed);
      return;
    }
    schema::write_row(lane.rows() + lane.used_words, time, record, text);
    lane.used_words += words;
    lane.committed_words().store(lane.used_words, std::memory_order_release);
    if (time >= deadline_.load(std::memory_order_relaxed)) [[unlikely]] {
      meet_deadline(lane, time);
    }
  }

  /// Work for a thread that has just appended to its lane. Signals are blocked.
  using Alarm = void (*)(const sys::SignalsBlocked& blocked, Lane& lane, schema::Ticks now);

  /// Has `alarm` called once, by the first thread to append when `ns` have passed.
  void set_alarm(const sys::SignalsBlocked& blocked, Alarm alarm, std::uint64_t ns);

  /// Writes what every lane has committed.
  void flush();

  /// While on, each record is written as it is made, so that the process can end at any moment without its spool.
  void write_through(bool on);

  /// Call after a stream's last record. If the output has failed, leaves the count of lost calls wherever it can.
  void account_for_failure();

  /// In a forked child: makes every write harmless, those already under way included. `own` is the lane of the thread
  /// that forked, if it has one: any other is written only with signals blocked.
  void disown(Lane* own);

  void count_loss(schema::LossCounter counter, std::uint64_t count = 1) {
    if (!is_disowned_.load(std::memory_order_relaxed))
      spool_.losses(counter).fetch_add(count, std::memory_order_relaxed);
  }

  bool failed() const { return failed_; }
  bool is_disowned() const { return is_disowned_; }
  Gate& gate() { return gate_; }
  Lane& definitions() { return definitions_; }
  sys::Mutex& definitions_mutex() { return definitions_mutex_; }
  Stream& stream() { return stream_; }
  Spool& spool() { return spool_; }

 private:
  static constexpr schema::Ticks kNever = ~schema::Ticks{0};

  /// Never earlier than the lane's last record, even if a signal handler recorded since `now` was read.
  schema::Ticks lane_time(Lane& lane, schema::Ticks now) const {
    const auto time = static_cast<std::int64_t>(now - stream_.origin_ticks());
    return lane.last_time = std::max(time, static_cast<std::int64_t>(lane.last_time));
  }

  bool admit(Lane& lane, schema::Word subject, bool is_call);
  void fail(const sys::SignalsBlocked& blocked, int error);

  void meet_deadline(Lane& lane, schema::Ticks time);
  schema::Ticks time_after(double ns) const;
  void update_deadline() { deadline_ = std::min(flush_time_.load(), alarm_time_.load()); }

  bool recycle(Lane& lane, schema::Ticks time);
  bool empty_block(const sys::SignalsBlocked& blocked, Lane& lane);
  void drain(const sys::SignalsBlocked& blocked, Lane& lane);
  void drain_locked(const sys::SignalsBlocked& blocked, Lane& lane);
  void schedule_flush(const sys::SignalsBlocked& blocked);

  Gate gate_{*this};
  std::atomic<bool> failed_ = false;
  std::atomic<bool> is_disowned_ = false;
  std::atomic<bool> has_told_losses_ = false;
  std::atomic<schema::Ticks> deadline_ = kNever;  // the earlier of the next two; all three change under lanes_mutex_
  std::atomic<schema::Ticks> flush_time_ = kNever;
  std::atomic<schema::Ticks> alarm_time_ = kNever;
  std::atomic<Alarm> alarm_ = nullptr;
  Stream stream_;
  Spool spool_;
  Lane definitions_;
  sys::Mutex definitions_mutex_;

  sys::Mutex lanes_mutex_;
  std::atomic<Lane*> lanes_ = nullptr;  // only ever grows, so it is read without the lock
  std::uint32_t lanes_started_ = 0;
  int write_through_requests_ = 0;
};

}  // namespace layertrace::record
