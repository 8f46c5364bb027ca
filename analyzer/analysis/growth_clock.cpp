#include "analyzer/analysis/growth_clock.h"

#include <algorithm>
#include <limits>
#include <span>

namespace layertrace::analysis {
namespace {

using derive::Phase;
using derive::Step;

constexpr std::size_t kFewestPoints = 4;
constexpr std::size_t kMostStepIntervals = 32;
constexpr std::size_t kFewestTimePoints = 32;
constexpr std::size_t kMostTimePoints = 256;

bool is_decode(const Step& step) { return step.phase == Phase::kDecode; }
bool is_prompt(const Step& step) { return step.phase == Phase::kPrefill; }

bool mostly_generates(const std::vector<Step>& steps) {
  const auto decodes = std::ranges::count_if(steps, is_decode);
  return decodes != 0 && 2 * (decodes + std::ranges::count_if(steps, is_prompt)) > std::ssize(steps);
}

/// Just before each request but the first, when the one before it has let go of its context.
std::vector<Checkpoint> request_starts(const std::vector<Step>& steps) {
  std::vector<Checkpoint> starts;
  const auto add = [&](auto step) {
    starts.push_back({step->start - 1, std::ssize(starts), static_cast<std::size_t>(step - steps.begin())});
  };
  for (auto decode = std::ranges::find_if(steps, is_decode); decode != steps.end();) {
    const auto others = std::find_if_not(decode, steps.end(), is_decode);
    decode = std::find_if(others, steps.end(), is_decode);
    // Prompts in a row are the pieces of one if tokens follow, and otherwise each a request that wanted none.
    if (decode != steps.end() && std::any_of(others, decode, is_prompt)) add(others);
    for (auto step = others; decode == steps.end() && step != steps.end(); ++step) {
      if (is_prompt(*step)) add(step);
    }
  }
  return starts;
}

/// Whether a sequence ever ends while others go on.
bool requests_overlap(const std::vector<Step>& steps) {
  return std::ranges::adjacent_find(steps, [](const Step& one, const Step& next) {
           return is_decode(one) && is_decode(next) && one.pass == next.pass && one.tokens != next.tokens;
         }) != steps.end();
}

/// Whether one request has most of the steps.
bool is_lopsided(const std::vector<Checkpoint>& starts, std::size_t steps) {
  std::size_t longest = steps - starts.back().steps;
  for (std::size_t index = 0; index < starts.size(); ++index)
    longest = std::max(longest, starts[index].steps - (index == 0 ? 0 : starts[index - 1].steps));
  return 2 * longest > steps;
}

std::vector<Checkpoint> step_ends(const std::vector<Step>& steps) {
  std::vector<Checkpoint> ends;
  for (const Step& step : steps) {
    if (!step.partial) ends.push_back({.time = step.end, .tokens = step.tokens.value_or(0)});
  }
  std::ranges::stable_sort(ends, {}, &Checkpoint::time);
  for (std::size_t index = 0; index < ends.size(); ++index) {
    ends[index].position = static_cast<std::int64_t>(index);
    ends[index].steps = index + 1;
  }
  return ends;
}

/// Without a clean-up that was long enough to be sampled: a fall to below anything that came shortly before it.
std::span<const Checkpoint> before_clean_up(std::span<const Checkpoint> points) {
  const auto blocks = [](const Checkpoint& point) { return point.activity.live_blocks; };
  const auto late = points.last(points.size() / 4);
  const std::size_t count = points.rend() - std::ranges::max_element(late.rbegin(), late.rend(), {}, blocks);
  const auto before = points.first(count).last(points.size() / 16);
  return blocks(points.back()) < blocks(std::ranges::min(before, {}, blocks)) ? points.first(count) : points;
}

/// A program that has settled repeats itself, so it stops allocating from new places.
std::span<const Checkpoint> settled_end(std::span<const Checkpoint> points) {
  constexpr std::size_t kWayOut = 2;  // the path to the exit is new too
  const std::uint64_t known = points[points.size() - 1 - kWayOut].activity.stacks;
  const std::uint64_t few = std::max<std::uint64_t>(known / 500, 16);
  const auto is_early = [&](const Checkpoint& point) { return point.activity.stacks + few < known; };
  return {std::ranges::partition_point(points, is_early), points.end()};
}

/// Empty if it never settled.
std::span<const Checkpoint> settled_part(std::span<const Checkpoint> points) {
  constexpr Nanos kLongestStartUp = 60'000'000'000;
  if (const auto settled = settled_end(points); settled.size() >= kFewestTimePoints / 2) return settled;
  // It may have ended with something new, such as a summary of its work.
  for (std::size_t dropped = 1; dropped <= points.size() / 8; ++dropped) {
    const auto settled = settled_end(points.first(points.size() - dropped));
    if (settled.size() >= std::max(points.size(), kFewestTimePoints) / 2) return settled;
  }
  // Varied traffic may keep finding new paths.
  return points.last(points.back().position > kLongestStartUp ? points.size() / 2 : 0);
}

}  // namespace

Checkpoints::Checkpoints(const std::vector<Step>& steps, Nanos start) : start_(start), last_event_(start) {
  std::vector<Checkpoint> all = step_ends(steps);
  if (all.size() < kFewestPoints) return;
  last_step_ = all.back().time;
  basis_ = Basis::kSteps;
  if (mostly_generates(steps)) {
    std::vector<Checkpoint> starts = request_starts(steps);
    basis_ = requests_overlap(steps) ? Basis::kBatches : Basis::kRequests;
    if (starts.size() < kFewestPoints || is_lopsided(starts, steps.size())) basis_ = Basis::kTokens;
    if (basis_ != Basis::kTokens) all = std::move(starts);
  }
  const std::size_t first = std::max<std::size_t>(all.size() / 5, 1) - 1;
  const std::size_t steady = all.size() - 1 - first;
  const std::size_t intervals = std::min(steady, kMostStepIntervals);
  for (std::size_t index = 0; index <= intervals; ++index) points_.push_back(all[first + steady * index / intervals]);
  next_step_ = points_.front().time;
}

unsigned Checkpoints::pass(Nanos time, const ProcessTotals& activity) {
  if (basis_ != Basis::kTime) {
    while (passed_ < points_.size() && points_[passed_].time < time) ++passed_;
    ever_passed_ = passed_;
    next_step_ = passed_ < points_.size() ? points_[passed_].time : std::numeric_limits<Nanos>::max();
    return 0;
  }
  unsigned halvings = 0;
  for (; active_ >= due(); ++ever_passed_) {
    points_.push_back({std::min(time, last_event_ + kLongestGap), due(), 0, activity});
    if (points_.size() == kMostTimePoints) {
      for (std::size_t index = 0; index < kMostTimePoints / 2; ++index) points_[index] = points_[2 * index + 1];
      points_.resize(kMostTimePoints / 2);
      spacing_ *= 2;
      ++halvings;
    }
    passed_ = points_.size();
  }
  last_event_ = std::max(time, last_event_);
  return halvings;
}

std::optional<SteadyState> Checkpoints::steady_state(Nanos end) const {
  constexpr Nanos kShortestRun = 200'000'000;

  if (basis_ != Basis::kTime) return SteadyState{basis_, 0, points_};
  if (end - start_ < kShortestRun || points_.size() < kFewestTimePoints) return {};
  const std::span<const Checkpoint> settled = settled_part(before_clean_up(points_));
  const std::span<const Checkpoint> steady = settled.subspan(settled.size() / 4);
  // One long gap makes several points, all at one time.
  std::size_t moments = 1;
  for (std::size_t index = 1; index < steady.size(); ++index)
    moments += steady[index].time != steady[index - 1].time ? 1 : 0;
  if (moments < kFewestPoints) return {};
  return SteadyState{basis_, static_cast<std::size_t>(steady.data() - points_.data()), {steady.begin(), steady.end()}};
}

}  // namespace layertrace::analysis
