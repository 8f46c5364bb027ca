#include "analyzer/analysis/step_clock.h"

#include <algorithm>
#include <utility>

namespace layertrace::analysis {
namespace {

constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

bool is_work(Activity activity) { return activity <= Activity::kPageableDownload; }
bool is_download(Activity activity) {
  return activity == Activity::kDownload || activity == Activity::kPageableDownload;
}

}  // namespace

void StepClock::add_step(const derive::Step& step) {
  const auto index = static_cast<std::uint32_t>(steps_.size());
  steps_.push_back({step});
  marks_.push({step.start, index, true});
  marks_.push({step.end, index, false});
  has_lanes_ = has_lanes_ || step.thread.has_value();
}

void StepClock::add_host(const Interval& interval) {
  if (interval.end <= interval.start) return;
  const bool is_last = host_.empty() || host_.back().start <= interval.start;
  host_.insert(is_last ? host_.end() : std::ranges::upper_bound(host_, interval.start, {}, &Interval::start), interval);
  sweep_if_full();
}

void StepClock::add_work(const Interval& interval) {
  work_.push_back(interval);
  // The GPU's times are only fitted to the host's, so work can seem to start before its step.
  if (interval.step == kNoStep || interval.start >= steps_[interval.step].start) return;
  steps_[interval.step].start = interval.start;
  marks_.push({interval.start, interval.step, true});
}

void StepClock::settle_work() {
  if (!expected_.empty()) expected_.pop_front();
  sweep_if_full();
}

/// The newer half stays, so a call is cut short only if that many others began during it.
void StepClock::sweep_if_full() {
  constexpr std::size_t kFull = 1U << 16U;
  constexpr std::size_t kMostHeldBack = 1U << 20U;
  const std::deque<Interval>& longer = host_.size() > work_.size() ? host_ : work_;
  if (longer.size() < kFull) return;
  const Nanos half = longer[longer.size() / 2].start;
  sweep(expected_.empty() || longer.size() > kMostHeldBack ? half : std::min(half, expected_.front() - 1));
}

std::deque<StepClock::TimedStep> StepClock::finish() {
  sweep(kNever - 1);
  marks_ = {};
  return std::move(steps_);
}

void StepClock::sweep(Nanos until) {
  for (;;) {
    const Nanos ending = open_.empty() ? kNever : open_.top().end;
    const Nanos mark = marks_.empty() ? kNever : marks_.top().time;
    const Nanos host = host_.empty() ? kNever : host_.front().start;
    const Nanos next = std::min({ending, mark, host, work_.empty() ? kNever : work_.front().start});
    if (next > until) return;
    advance(next);
    if (next == ending) {
      end(open_.top());
      open_.pop();
    } else if (next == mark) {
      TimedStep& timed = steps_[marks_.top().step];
      if (!marks_.top().is_start) timed.at_end.assign(read(timed.step));
      if (marks_.top().is_start && mark == timed.start) timed.at_start.assign(read(timed.step));
      marks_.pop();
    } else {
      std::deque<Interval>& queue = next == host ? host_ : work_;
      begin(queue.front());
      queue.pop_front();
    }
  }
}

void StepClock::advance(Nanos time) {
  const Nanos elapsed = time - now_.value_or(time);
  if (elapsed < 0) return;
  now_ = time;
  std::size_t first = 0;
  while (first < kFirstOfThread && process_.open[first] == 0) ++first;
  (first < kFirstOfThread ? process_.totals[first] : free_time_) += elapsed;
}

StepClock::Lane& StepClock::charged_lane(ThreadId thread) {
  Lane& lane = lanes_[has_lanes_ ? thread : ThreadId{}];
  std::size_t first = kFirstOfThread;
  while (first < index_of(Activity::kHost) && lane.open[first] == 0) ++first;
  lane.totals[first] += free_time_ - lane.charged;
  lane.charged = free_time_;
  return lane;
}

void StepClock::count(const Interval& interval, int change) {
  const std::size_t index = index_of(interval.activity);
  (index < kFirstOfThread ? process_ : charged_lane(interval.thread)).open[index] += change;
}

void StepClock::begin(const Interval& interval) {
  // Nothing says that a step waits for what another thread reads or writes.
  const bool needs_driver = interval.activity >= Activity::kRecorder && interval.activity != Activity::kCall;
  if (needs_driver && !has_lanes_ && !drivers_.empty() && !drivers_.contains(interval.thread)) return;
  if (is_work(interval.activity)) judge_last_sync(interval);
  count(interval, 1);
  open_.push(interval);
}

void StepClock::end(const Interval& interval) {
  count(interval, -1);
  if (interval.activity == Activity::kSynchronize && interval.function != NameId{}) {
    // A second wait in a row finds the GPU idle, and adds nothing to the first.
    if (!downloaded_ && !last_sync_ && last_step_ != kNoStep) last_sync_ = interval;
    if (std::exchange(downloaded_, false)) last_step_ = kNoStep;
  }
  if (interval.step == kNoStep) return;
  TimedStep& timed = steps_[interval.step];
  if (interval.end <= timed.end) return;
  timed.end = interval.end;
  timed.at_end.assign(read(timed.step));
}

/// Without the wait, the host would have been that far ahead, and could have filled that much of the gap.
void StepClock::judge_last_sync(const Interval& work) {
  const bool continues = work.step != kNoStep && work.step == last_step_ && !is_download(work.activity);
  if (last_sync_ && continues && last_sync_->thread == work.thread && work.gap > 0) {
    TimedStep& timed = steps_[work.step];
    ++timed.needless_syncs;
    timed.sync_cost += std::min(work.gap, last_sync_->end - last_sync_->start);
    timed.sync_function = last_sync_->function;
  }
  last_sync_.reset();
  last_step_ = work.step;
  downloaded_ = downloaded_ || is_download(work.activity);
}

ClockReading StepClock::read(const derive::Step& step) {
  ClockReading reading = charged_lane(step.thread.value_or(ThreadId{})).totals;
  std::copy_n(process_.totals.begin(), kFirstOfThread, reading.begin());
  return reading;
}

}  // namespace layertrace::analysis
