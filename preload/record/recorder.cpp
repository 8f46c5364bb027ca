#include "preload/record/recorder.h"

#include <cerrno>
#include <charconv>
#include <utility>

#include "preload/sys/memory.h"
#include "preload/sys/warning.h"

namespace layertrace::record {

int Recorder::open(const sys::SignalsBlocked& blocked, const Origin& origin, const Settings& settings) {
  if (const int error = stream_.create(origin.directory, origin.host, origin.pid); error != 0) return error;
  const Recorder* parent = origin.forked_from;
  // The parent's request is read last, so whoever asks all of a capture's processes finds this one or has set that.
  spool_.create(blocked, stream_);
  const schema::SwitchRequest inherited =
      parent != nullptr ? parent->spool_.latest_request() : spool_.take_over_request(stream_);
  int error = stream_.limit(settings.choices, spool_.is_shared(), parent != nullptr ? &parent->stream_ : nullptr);
  if (error == 0 && !start_lane(blocked, definitions_)) error = ENOMEM;
  if (error == 0) {
    gate_.open(blocked, settings, inherited);
    return 0;
  }
  spool_.remove();
  stream_.file().remove();
  for (sys::PrivateFile* file : {&spool_.file(), &stream_.file()}) file->abandon();
  return error;
}

bool Recorder::admit(Lane& lane, schema::Word subject, bool is_call) {
  // Asked first, since a call that began to be lost has no stack, and a time from before recording resumed.
  const bool was_losing = gate_.is_losing();
  if (!gate_.wants(subject, lane)) return false;
  if (!was_losing && !gate_.is_losing()) return true;
  if (is_call) count_loss(failed_ ? schema::LossCounter::kOutputFailed : schema::LossCounter::kSlowOutput);
  return false;
}

bool Recorder::start_lane(const sys::SignalsBlocked& blocked, Lane& lane, std::optional<std::uint32_t> number) {
  const sys::Lock lock(lanes_mutex_, blocked);
  if (lane.block == nullptr) {
    if (!spool_.add_block(blocked, lane)) return false;
    lane.next = lanes_;
    lanes_ = &lane;
    if (!spool_.durable() && flush_time_ == kNever) deadline_ = flush_time_ = 0;
  } else if (!empty_block(blocked, lane)) {
    return true;  // the output has failed: the block keeps its last rows, and appends are only counted
  }
  const sys::Lock drain_lock(lane.drain_mutex, blocked);
  lane.block->lane = number ? *number : lanes_started_++;
  lane.block->records_before = lane.drained_records = 0;
  lane.block->clock = stream_.read_clock();
  return true;
}

bool Recorder::recycle(Lane& lane, schema::Ticks time) {
  const schema::Ticks start = sys::Clock::now();
  {
    const sys::SignalsBlocked blocked;
    if (!empty_block(blocked, lane)) return false;
    if (lane.times_full == 0) stream_.add_busy_lane();
    spool_.widen_if_busy(blocked, lane);
  }
  if (&lane == &definitions_ || lane.block->lane == schema::kActivityLane) return true;
  schema::write_row(lane.rows(), time, schema::Stall{sys::Clock::now() - start});
  lane.used_words = schema::row_words(schema::kFieldCount<schema::Stall>, 0);
  return true;
}

bool Recorder::empty_block(const sys::SignalsBlocked& blocked, Lane& lane) {
  // Definitions go first, so that any prefix of the stream has the names that it uses.
  if (&lane != &definitions_) drain(blocked, definitions_);
  const sys::Lock lock(lane.drain_mutex, blocked);
  drain_locked(blocked, lane);
  if (failed_) return false;
  lane.committed_words().store(0);
  std::atomic_thread_fence(std::memory_order_release);  // a reader of the live spool must see that before what follows
  lane.used_words = lane.drained_words = 0;
  lane.block->records_before = lane.drained_records;
  lane.block->clock = stream_.read_clock();
  return true;
}

void Recorder::flush() {
  const sys::SignalsBlocked blocked;
  schedule_flush(blocked);
  drain(blocked, definitions_);
  for (Lane* lane = lanes_; lane != nullptr; lane = lane->next) drain(blocked, *lane);
}

void Recorder::write_through(bool on) {
  {
    const sys::SignalsBlocked blocked;
    const sys::Lock lock(lanes_mutex_, blocked);
    write_through_requests_ += on ? 1 : -1;
  }
  flush();
}

void Recorder::account_for_failure() {
  if (!failed_ || is_disowned_) return;
  const sys::SignalsBlocked blocked;
  for (Lane* lane = lanes_; lane != nullptr; lane = lane->next) {
    if (lane->spool_offset != 0) continue;
    const sys::Lock lock(lane->drain_mutex, blocked);
    const std::uint32_t committed = lane->committed_words().load(std::memory_order_acquire);
    const std::uint32_t first = std::exchange(lane->drained_words, committed);
    schema::for_each_row({lane->rows() + first, committed - first}, [this](schema::Row row) {
      if (schema::is_call(row.kind())) count_loss(schema::LossCounter::kOutputFailed);
    });
  }
  // A search of PATH ends the stream once for each exec that it tries.
  if (spool_.close_losses(blocked) || has_told_losses_.exchange(true)) return;
  std::array<char, 64> text{};
  const std::uint64_t lost = spool_.losses(schema::LossCounter::kOutputFailed);
  const std::string_view words = " calls since then were not recorded.";
  const char* end = std::ranges::copy(words, std::to_chars(text.begin(), text.end(), lost).ptr).out;
  sys::warn(blocked, "could not finish", stream_.file().path().view(), spool_.output_error(), {text.data(), end});
}

void Recorder::disown(Lane* own) {
  failed_ = is_disowned_ = true;
  spool_.disown();
  if (own != nullptr) sys::replace_with_private_memory(own->block, kBlockBytes);
}

void Recorder::schedule_flush(const sys::SignalsBlocked& blocked) {
  const sys::Lock lock(lanes_mutex_, blocked);
  if (write_through_requests_ > 0) {
    flush_time_ = 0;
  } else if (spool_.durable()) {
    flush_time_ = kNever;
  } else {
    constexpr double kIntervalNs = 250e6;
    flush_time_ = time_after(kIntervalNs);
  }
  update_deadline();
}

void Recorder::set_alarm(const sys::SignalsBlocked& blocked, Alarm alarm, std::uint64_t ns) {
  const sys::Lock lock(lanes_mutex_, blocked);
  alarm_ = alarm;
  alarm_time_ = time_after(static_cast<double>(ns));
  update_deadline();
}

void Recorder::meet_deadline(Lane& lane, schema::Ticks time) {
  if (time >= flush_time_) flush();
  // The writers of the other lanes hold locks that the alarm may need.
  if (time < alarm_time_ || !schema::is_thread(lane.block->lane)) return;
  const sys::SignalsBlocked blocked;
  if (failed_) return;  // a signal handler may have forked just now
  {
    const sys::Lock lock(lanes_mutex_, blocked);
    if (time < alarm_time_) return;
    alarm_time_ = kNever;
    update_deadline();
  }
  alarm_.load()(blocked, lane, time + stream_.origin_ticks());
}

schema::Ticks Recorder::time_after(double ns) const {
  const schema::ClockReading now = stream_.read_clock();
  return now.ticks +
         static_cast<schema::Ticks>(ns * static_cast<double>(now.ticks + 1) / static_cast<double>(now.ns + 1));
}

void Recorder::drain(const sys::SignalsBlocked& blocked, Lane& lane) {
  const sys::Lock lock(lane.drain_mutex, blocked);
  drain_locked(blocked, lane);
}

void Recorder::drain_locked(const sys::SignalsBlocked& blocked, Lane& lane) {
  const std::uint32_t committed = lane.committed_words().load(std::memory_order_acquire);
  if (committed == lane.drained_words || failed_) return;
  const std::span<const schema::Word> rows(lane.rows() + lane.drained_words, committed - lane.drained_words);
  const int error = stream_.append(blocked, lane.block->lane, lane.drained_records, rows);
  if (error == 0) {
    lane.drained_words = committed;
    if (stream_.wants_pause() && gate_.is_recording()) gate_.ask_for_look();
  } else if (!failed_.exchange(true)) {
    fail(blocked, error);
  }
}

void Recorder::fail(const sys::SignalsBlocked& blocked, int error) {
  spool_.note_failure(error);
  gate_.ask_for_look();
  sys::warn(blocked, "cannot write", stream_.file().path().view(), error,
            "Recording stops here, and the program runs on.");
}

}  // namespace layertrace::record
