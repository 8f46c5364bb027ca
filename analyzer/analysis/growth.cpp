#include "analyzer/analysis/growth.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analyzer/analysis/growth_groups.h"

namespace layertrace::analysis {
namespace {

constexpr std::int64_t kFewestBlocks = 3;
constexpr double kDeviations = 4;  // that chance is allowed, in a sampled heap

/// Drops the samples of a clean-up: a fall, in the last quarter, that goes on until all is freed.
void trim_clean_up(std::vector<Amount>& samples, const Amount& at_end) {
  std::size_t top = samples.size() - 1;
  for (std::size_t index = top; index > 0 && samples[index - 1].bytes >= samples[index].bytes; --index) {
    if (samples[index - 1].bytes > samples[index].bytes) top = index - 1;
  }
  if (4 * (top + 1) >= 3 * samples.size() && at_end.bytes < samples[top].bytes / 2) samples.resize(top + 1);
}

/// Whether it gained under half as much in the last third as in the first. None if it rose too seldom to tell.
std::optional<bool> is_levelling_off(const Trend& trend, const SteadyState& steady) {
  constexpr std::size_t kFewestRises = 9;
  if (Shape(trend.samples).rises < kFewestRises) return {};
  const auto rate = [&](std::size_t from, std::size_t to) {
    return static_cast<double>(trend.samples[to].bytes - trend.samples[from].bytes) /
           static_cast<double>(steady.points[to].position - steady.points[from].position);
  };
  const std::size_t last = trend.samples.size() - 1;
  return 2 * rate(last - last / 3, last) < rate(0, last / 3);
}

class Judge {
 public:
  Judge(const ProcessHistory& process, const SteadyState& steady, const std::vector<Trend>& trends,
        derive::LoadingTime& loading)
      : process_(process), steady_(steady), loading_(loading) {
    for (const Trend& trend : trends) {
      Background& background = backgrounds_[trend.history->place.first];
      const std::vector<Amount>& samples = trend.samples;
      background.gain += std::max<std::int64_t>(trend.gain().bytes, 0);
      background.rising += Shape(samples).still_rises ? 1 : 0;
      const std::int64_t midway = samples[(samples.size() - 1) / 2].bytes;
      if (samples.front().bytes > midway && midway > samples.back().bytes)
        background.steady_falls.insert(-trend.gain().bytes);
    }
  }

  void judge(Trend& trend, std::int64_t lost) const {
    trend.verdict = verdict(trend, lost);
    if (trend.verdict == Verdict::kGrowing) trend.levelling_off = is_levelling_off(trend, steady_);
  }

 private:
  Verdict verdict(const Trend& trend, std::int64_t lost) const {
    // With few samples, a buffer that only changes size rises by chance, as each request may be longer than the last.
    constexpr std::size_t kFewestSamplesOfABuffer = 8;
    const Shape shape(trend.samples);
    const bool was_freed = trend.history->series.live().bytes < trend.samples.back().bytes / 2;
    if (shape.rose_late) {
      if (trend.gain().blocks < kFewestBlocks && trend.gain().bytes < kLargeRise) return Verdict::kFlat;
      if (was_freed || !climbs_to_the_end(trend)) return Verdict::kLate;
    } else {
      if (!shape.rose || (trend.gain().blocks < kFewestBlocks && trend.samples.size() < kFewestSamplesOfABuffer))
        return Verdict::kFlat;
      if (!shape.still_rises) return Verdict::kLevelledOff;
    }
    if (may_be_chance(trend)) return Verdict::kSlight;
    if (2 * lost >= trend.gain().bytes) return Verdict::kGrowing;
    if (is_resizing(trend) || is_taking_over(trend) || may_replace_unseen(trend)) return Verdict::kReplacing;
    if (was_freed && is_per_thread(trend)) return Verdict::kPerThread;
    if (steady_.basis == Basis::kTokens && (was_freed || !process_.exited)) return Verdict::kContext;
    if (trend.gain().blocks < kFewestBlocks && inputs_grow()) return Verdict::kContext;
    if (steady_.basis == Basis::kTime && (is_one_of_many(trend) || (was_freed && process_builds())))
      return Verdict::kLoading;
    if (is_slight(trend, shape, was_freed)) return Verdict::kSlight;
    return steady_.basis == Basis::kTime && is_importing(trend) ? Verdict::kLoading : Verdict::kGrowing;
  }

  /// What all of a space's stacks did.
  struct Background {
    std::int64_t gain = 0;
    std::size_t rising = 0;
    std::set<std::int64_t> steady_falls;
  };

  /// For how many blocks each recorded one of the stack stands, on average.
  double weight_of(const Trend& trend) const {
    const Amount& last = trend.samples.back();
    if (process_.heap_sample_bytes == 0 || trend.history->place.first != Space::kHost) return 1;
    const double size = ratio(last.bytes, last.blocks).number();
    return std::max(static_cast<double>(process_.heap_sample_bytes) / std::max(size, 1.0), 1.0);
  }

  /// How far sampling may take an estimate of so many of the stack's bytes. Each sample stands for about an interval's
  /// bytes, and their number is Poisson's.
  std::int64_t margin_for(const Trend& trend, std::int64_t bytes) const {
    if (weight_of(trend) == 1 || bytes <= 0) return 0;
    return std::llround(kDeviations *
                        std::sqrt(static_cast<double>(bytes) * static_cast<double>(process_.heap_sample_bytes)));
  }

  /// The samples of a full cache come and go, so its estimate wanders. A gain must be well beyond that.
  /// Blocks that are there throughout add nothing to the doubt.
  bool may_be_chance(const Trend& trend) const {
    const std::int64_t replaced = std::min(trend.history->sampled_frees, trend.samples.front().bytes);
    const std::int64_t margin = margin_for(trend, trend.gain().bytes + 2 * replaced);
    return margin != 0 && trend.gain().bytes < margin;
  }

  /// A late rise may be the program's ending, so it takes more: much, in many blocks, up to the last sample.
  static bool climbs_to_the_end(const Trend& trend) {
    const Amount latest = trend.samples.back() - trend.samples[trend.samples.size() - 2];
    return trend.gain().bytes >= kLargeRise && trend.gain().blocks >= kFewestBlocks && latest.bytes > 0;
  }

  /// Each block took the place of one that was there before it began, so it must stop when those run out.
  bool is_resizing(const Trend& trend) const {
    if (weight_of(trend) != 1) return false;  // calls that are next to each other in a sample were not
    const Amount& replaced = trend.history->replaced;
    const Amount& live = trend.samples.back();
    return trend.gain().blocks >= kFewestBlocks && replaced.blocks >= live.blocks - live.blocks / 10 &&
           replaced.bytes >= live.bytes / 4;
  }

  /// A pool that is filled from one place and refreshed from another grows in one stack as it shrinks in the other.
  bool is_taking_over(const Trend& trend) const {
    const std::set<std::int64_t>& falls = backgrounds_.at(trend.history->place.first).steady_falls;
    const std::int64_t gain = trend.gain().bytes;
    const std::int64_t margin = std::max(gain / 10, std::min(margin_for(trend, 2 * gain), gain / 2));
    const auto fall = falls.lower_bound(gain - margin);
    return fall != falls.end() && *fall <= gain + margin;
  }

  /// Replacing leaves the resident set as it was, so it can explain only what all stacks gained beyond that set's rise.
  bool shows_in_resident_set(const Trend& trend) const {
    constexpr std::int64_t kNoise = 1 << 20;
    std::int64_t unexplained = -process_.resident.bytes;
    for (const auto& [space, background] : backgrounds_)
      unexplained += process_.is_resident(space) ? background.gain : 0;
    return process_.is_resident(trend.history->place.first) && trend.gain().bytes >= std::max(kNoise, 2 * unexplained);
  }

  /// A cache that was filled before the recording began seems to grow until all of it has been replaced. A free says
  /// neither the size nor the origin of such a block, so only the counts can be held against each other.
  bool may_replace_unseen(const Trend& trend) const {
    if (shows_in_resident_set(trend)) return false;
    const Space space = trend.history->place.first;
    std::int64_t freed = 0;
    for (const auto& [other, count] : process_.unseen_frees) {
      const bool may_be_same =
          other == space || (is_cuda(other) && is_cuda(space)) || (other == Space::kHost && space == Space::kTensor);
      freed += may_be_same ? count : 0;
    }
    const double weight = weight_of(trend);
    const auto count = static_cast<double>(freed);
    const double most = 1.25 * count + (weight == 1 ? 0 : kDeviations * std::sqrt(count));
    return trend.gain().blocks >= kFewestBlocks && static_cast<double>(trend.gain().blocks) / weight <= most;
  }

  /// Each thread of a pool allocated here once, and freed that when it ended.
  static bool is_per_thread(const Trend& trend) {
    const std::size_t threads = trend.history->late_releasers.size();
    return threads >= kFewestBlocks && trend.history->turns <= threads + threads / 2;
  }

  /// A few rises are also what a server's slots and buffers make, as they come into use or meet a longer request.
  bool is_slight(const Trend& trend, const Shape& shape, bool was_freed) const {
    constexpr std::size_t kManyRises = 8;
    constexpr std::int64_t kPage = 4096;
    if (shape.rises >= kManyRises) return false;
    const bool is_regular = 4 * shape.rises >= 3 * (trend.samples.size() - 1);
    const Amount& last = trend.samples.back();
    if (trend.gain().blocks < kFewestBlocks && !is_regular)
      return last.blocks > 1 || last.bytes < 4 * trend.samples.front().bytes;
    if (process_.exited && !was_freed) return false;
    return trend.gain().bytes < kPage * static_cast<std::int64_t>(shape.rises);
  }

  /// As when a model with no KV cache is given the whole text again for each token. Its buffers then grow too.
  bool inputs_grow() const {
    return std::ranges::adjacent_find(steady_.points, std::greater_equal(), &Checkpoint::tokens) ==
           steady_.points.end();
  }

  bool is_one_of_many(const Trend& trend) const {
    const Background& background = backgrounds_.at(trend.history->place.first);
    return background.rising >= 32 && trend.gain().bytes < background.gain / 50;
  }

  /// A package's import may end in a long loop, which looks settled. The script is one module, and under a profiler or
  /// in a notebook it is the second.
  bool is_importing(const Trend& trend) const { return loading_.python_modules_in(trend.history->place.second) > 2; }

  /// It gained about what it read from files, or it gained blocks in a short burst, as fast as a loop can make them.
  bool process_builds() const {
    constexpr Nanos kLongestBurst = 2'000'000'000;
    constexpr Nanos kMostTimeForABlock = 100'000;
    const Checkpoint& first = steady_.points.front();
    const Checkpoint& last =
        *std::ranges::max_element(steady_.points, {}, [](const auto& point) { return point.activity.live_bytes; });
    const auto read = static_cast<std::int64_t>(last.activity.read_bytes - first.activity.read_bytes);
    const std::int64_t bytes = last.activity.live_bytes - first.activity.live_bytes;
    const std::int64_t blocks = last.activity.live_blocks - first.activity.live_blocks;
    const Nanos active = last.position - first.position;
    return (read > bytes / 2 && read / 2 < bytes) || (active < kLongestBurst && blocks > active / kMostTimeForABlock);
  }

  const ProcessHistory& process_;
  const SteadyState& steady_;
  derive::LoadingTime& loading_;
  std::map<Space, Background> backgrounds_;
};

/// PyTorch keeps the device memory that it cuts tensors from. Where the tensors are seen, a leak shows among them,
/// with the stack that made it rather than one that happened to find the cache empty.
bool is_cached_segment(Place place, const Catalog& catalog) {
  if (place.first != Space::kDevice) return false;
  for (StackId stack = place.second; catalog[stack].location != LocationId{}; stack = catalog[stack].caller) {
    if (catalog[catalog[catalog[stack].location].module].file_name().starts_with("libc10_cuda")) return true;
  }
  return false;
}

}  // namespace

Amount Trend::held() const {
  const Amount sampled = larger(history->series.live(), samples.back());
  // A buffer's peak would count both its old and its new block.
  return gain().blocks >= kFewestBlocks ? larger(sampled, history->late_peak) : sampled;
}

std::vector<Trend> judge_growth(const ProcessHistory& process, const Catalog& catalog, derive::LoadingTime& loading,
                                const LostBytes& lost) {
  if (!process.steady) return {};
  const SteadyState& steady = *process.steady;
  std::vector<Trend> trends;
  for (const StackHistory& history : process.stacks) {
    if (!history.series.varies(steady.first, steady.points.size())) continue;
    if (process.has_device_tensors && is_cached_segment(history.place, catalog)) continue;
    Trend& trend = trends.emplace_back(Trend{&history, history.series.samples(steady.first, steady.points.size())});
    if (steady.basis == Basis::kTime) trim_clean_up(trend.samples, history.series.live());
  }
  std::ranges::stable_sort(trends, std::greater(), [](const Trend& trend) { return trend.gain().bytes; });

  const Judge judge(process, steady, trends, loading);
  for (Trend& trend : trends) judge.judge(trend, lost(trend.history->place));
  // A load or a context also adds a little in many places.
  if (steady.basis != Basis::kTime && steady.basis != Basis::kTokens)
    join_spread_growth(trends, catalog, [&](Trend& sum) { judge.judge(sum, 0); });
  join_companions(trends, catalog);
  return trends;
}

}  // namespace layertrace::analysis
