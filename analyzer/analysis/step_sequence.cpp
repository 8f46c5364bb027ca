#include "analyzer/analysis/step_sequence.h"

#include <tuple>

namespace layertrace::analysis {
namespace {

constexpr std::size_t kPreprocess = index_of(Activity::kPreprocess);

ClockReading spread(const derive::SparseTimes& times) {
  ClockReading reading;
  for (std::size_t index = 0; index < kActivities; ++index) reading[index] = times[index];
  return reading;
}

void add_from(derive::SparseTimes& times, const ClockReading& from, const ClockReading& to, Activities activities) {
  ClockReading sum = spread(times);
  for (std::size_t index = 0; index < kActivities; ++index)
    sum[index] += (activities >> index & 1U) != 0 ? to[index] - from[index] : 0;
  times.assign(sum);
}

/// What comes before a first step is mostly loading. Input ranges there are its own if they took about as long as
/// those before the second. If not, its input is unknown.
void give_first_input(StepSplit& first, Nanos prepared, const StepSplit& second) {
  if (prepared > 0 && prepared <= 2 * second.time[kPreprocess]) {
    ClockReading sum = spread(first.time);
    sum[kPreprocess] += prepared;
    first.time.assign(sum);
  } else if (second.total(kInput) > 0) {
    first.visible &= ~kInput;
  }
}

}  // namespace

void StepSequence::add(StepSplit row, const StepClock::TimedStep& timed) {
  row.start = timed.start;
  row.end = timed.end;
  ClockReading at_start = spread(timed.at_start);
  ClockReading at_end = spread(timed.at_end);
  Last next{rows_.size(), timed.step.end};
  // What comes before a model's first step is its loading.
  const bool has_run = !models_run_.insert(timed.step.pass).second;
  const auto last = lasts_.find(timed.step.thread);
  if (last == lasts_.end()) {
    next.prepared = timed.at_start[kPreprocess];
  } else if (last->second.host_end <= timed.step.start) {
    StepSplit& before = rows_[last->second.row];
    const ClockReading& at_last_end = last->second.at_end;
    if (before.end > row.start) std::tie(row.start, at_start) = std::pair(before.end, at_last_end);
    if (before.end > row.end) std::tie(row.end, at_end) = std::pair(before.end, at_last_end);
    const Nanos taken = before.total();
    add_from(before.time, at_last_end, at_start, kDownloads | kHostOutput);
    const Nanos output = before.total() - taken;
    // A wait on a socket between steps is a server's wait for its next request.
    if (has_run) add_from(row.time, at_last_end, at_start, (kInput | kUploads) & ~any_of(Activity::kReceive));
    row.between = row.start - before.end - output - row.total();
    if (const std::optional<Nanos> prepared = last->second.prepared) give_first_input(before, *prepared, row);
    next.follows_output = output > 0;
  }
  add_from(row.time, at_start, at_end, kAllActivities);
  next.at_end = at_end;
  lasts_.insert_or_assign(timed.step.thread, next);
  rows_.push_back(std::move(row));
}

void StepSequence::finish() {
  // Nothing says where a last step's output ends and the program's shutting down begins.
  for (const auto& [thread, last] : lasts_) {
    if (last.follows_output) rows_[last.row].visible &= ~(kDownloads | kHostOutput);
  }
}

}  // namespace layertrace::analysis
