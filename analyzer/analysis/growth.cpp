#include "analyzer/analysis/growth.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace layertrace::analysis {
namespace {

constexpr std::size_t kMostIntervals = 32;
constexpr std::size_t kFewestRises = 3;
constexpr Nanos kShortestRun = 200'000'000;

// A longer silence counts as this much, so that waiting for traffic does not look like the end of growth.
constexpr Nanos kLongestGap = 10'000'000;

}  // namespace

Checkpoints::Checkpoints(const std::vector<derive::Step>& steps, Nanos start) : start_(start), last_event_(start) {
  std::vector<Nanos> ends;
  for (const derive::Step& step : steps) {
    if (!step.partial) ends.push_back(step.end);
  }
  const std::size_t warm_up = std::max<std::size_t>(ends.size() / 5, 1);
  if (ends.size() < warm_up + kFewestRises) return;
  std::ranges::sort(ends);
  by_time_ = false;
  steady_steps_ = ends.size() - warm_up;
  const std::size_t intervals = std::min(steady_steps_, kMostIntervals);
  for (std::size_t index = 0; index <= intervals; ++index)
    times_.push_back(ends[warm_up - 1 + steady_steps_ * index / intervals]);
  next_decision_ = times_.front();
}

unsigned Checkpoints::pass(Nanos time) {
  if (!by_time_) {
    while (passed_ < times_.size() && times_[passed_] < time) ++passed_;
    next_decision_ = passed_ < times_.size() ? times_[passed_] : std::numeric_limits<Nanos>::max();
    return 0;
  }
  active_ += std::clamp<Nanos>(time - last_event_, 0, kLongestGap);
  last_event_ = std::max(time, last_event_);
  unsigned halvings = 0;
  while (active_ >= static_cast<Nanos>(passed_ + 1) * spacing_) {
    times_.push_back(time);
    if (times_.size() == 2 * kMostIntervals) {
      for (std::size_t index = 0; index < kMostIntervals; ++index) times_[index] = times_[2 * index + 1];
      times_.resize(kMostIntervals);
      spacing_ *= 2;
      ++halvings;
    }
    passed_ = times_.size();
  }
  return halvings;
}

void Checkpoints::finish(Nanos end) {
  passed_ = times_.size();
  last_event_ = end;
}

std::optional<std::size_t> Checkpoints::first_steady() const {
  if (!by_time_) return 0;
  if (last_event_ - start_ < kShortestRun || times_.size() < kMostIntervals) return {};
  return times_.size() / 2;
}

void LiveSeries::halve() {
  std::size_t previous = 0;
  for (Past& past : history_) past.before /= 2;
  std::erase_if(history_, [&](const Past& past) { return std::exchange(previous, past.before) == past.before; });
}

void LiveSeries::add(const LiveSeries& other) {
  std::vector<Past> sum;
  std::ranges::set_union(history_, other.history_, std::back_inserter(sum), {}, &Past::before, &Past::before);
  for (Past& past : sum) past.amount = at(past.before - 1) + other.at(past.before - 1);
  history_ = std::move(sum);
  live_ = live_ + other.live_;
}

const Amount& LiveSeries::at(std::size_t checkpoint) const {
  const auto past = std::ranges::upper_bound(history_, checkpoint, {}, &Past::before);
  return past == history_.end() ? live_ : past->amount;
}

bool LiveSeries::is_growing(std::size_t first, std::size_t last) const {
  if (history_.size() < kFewestRises || at(last).bytes <= at(first).bytes) return false;
  const std::size_t quarter = std::max<std::size_t>((last - first) / 4, 1);

  // The floor is what stayed live from a checkpoint on, which the buffers of calls in progress do not raise.
  std::uint64_t floor = at(last).bytes;
  std::uint64_t late_floor = 0;
  std::size_t rises = 0;
  for (std::size_t checkpoint = last; checkpoint-- > first;) {
    rises += at(checkpoint).bytes < floor ? 1 : 0;
    floor = std::min(floor, at(checkpoint).bytes);
    if (checkpoint == last - quarter) late_floor = floor;
  }
  std::uint64_t early_ceiling = 0;
  for (std::size_t checkpoint = first; checkpoint < first + quarter; ++checkpoint)
    early_ceiling = std::max(early_ceiling, at(checkpoint).bytes);

  // Against the highest before the last quarter, so that a plateau that wobbles does not pass for a slope.
  std::uint64_t ceiling = early_ceiling;
  for (std::size_t checkpoint = first + quarter; checkpoint <= last - quarter; ++checkpoint)
    ceiling = std::max(ceiling, at(checkpoint).bytes);
  const bool still_rising = at(last).bytes > ceiling && (at(last).bytes - ceiling) * 16 >= at(last).bytes - floor;
  return rises >= kFewestRises && late_floor > early_ceiling && still_rising;
}

}  // namespace layertrace::analysis
