#include "analyzer/analysis/collective_alignment.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace layertrace::analysis {
namespace {

constexpr Nanos kLargestOffset = 1'000'000'000;
constexpr Nanos kUsualJitter = 20'000;
constexpr Nanos kDriftDivisor = 10'000;  // clocks part by up to 100 us a second
constexpr std::int64_t kShiftsTried = 32;
constexpr std::size_t kSampleSize = 64;
constexpr std::size_t kFewestForOffset = 3;

bool are_alike(const CollectiveRun& first, const CollectiveRun& second) {
  const Collective& one = *first.what;
  const Collective& other = *second.what;
  return one.type == other.type &&
         (one.type == CollectiveType::kAllToAll || !one.bytes || !other.bytes || one.bytes == other.bytes);
}

/// Whether they ran at once, give or take `margin`.
bool coincide(const CollectiveRun& first, const CollectiveRun& second, Nanos offset, Nanos margin) {
  return second.start - offset <= first.end + margin && first.start <= second.end - offset + margin;
}

Nanos median(std::vector<Nanos> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::int64_t common_runs(const Lane& anchor, const Lane& other, std::int64_t shift) {
  return std::min(std::ssize(anchor.runs), std::ssize(other.runs) - shift) - std::max<std::int64_t>(-shift, 0);
}

/// Supposes that the anchor's run i is the other's i + shift, and tries that on the first few.
std::optional<Alignment> try_shift(const Lane& anchor, const Lane& other, std::int64_t shift) {
  const std::int64_t common = common_runs(anchor, other, shift);
  if (2 * common < std::min(std::ssize(anchor.runs), std::ssize(other.runs))) return {};
  std::vector<Nanos> offsets;
  std::vector<Nanos> changes;
  std::vector<Nanos> durations;
  bool coincide_as_they_are = true;
  const std::int64_t first = std::max<std::int64_t>(-shift, 0);
  for (std::int64_t at = first; at < first + common && offsets.size() < kSampleSize; ++at) {
    const CollectiveRun& ours = anchor.runs[at];
    const CollectiveRun& theirs = other.runs[at + shift];
    if (!are_alike(ours, theirs)) return {};
    if (!is_barrier(ours.what->type)) continue;
    if (!offsets.empty()) changes.push_back(std::abs(theirs.end - ours.end - offsets.back()));
    offsets.push_back(theirs.end - ours.end);
    durations.push_back(std::min(ours.duration(), theirs.duration()));
    coincide_as_they_are = coincide_as_they_are && coincide(ours, theirs, 0, 0);
  }
  if (offsets.empty() || (offsets.size() < kFewestForOffset && !coincide_as_they_are)) return {};
  offsets.resize(std::min<std::size_t>(offsets.size(), 9));  // before it can drift
  const Alignment found{median(offsets), median(changes)};
  if (std::abs(found.offset) > kLargestOffset || found.jitter > std::max(kUsualJitter, median(durations) / 4))
    return {};
  return found;
}

/// The number of the lane's runs that start before `time`.
std::int64_t runs_before(const Lane& lane, Nanos time) {
  return std::ranges::lower_bound(lane.runs, time, {}, &CollectiveRun::start) - lane.runs.begin();
}

}  // namespace

std::optional<Alignment> align(const Lane& anchor, const Lane& other) {
  const std::int64_t by_clock =
      runs_before(other, anchor.runs.front().start) - runs_before(anchor, other.runs.front().start);
  std::optional<Alignment> best;
  // Nearer shifts come first, and a further one must fit much better, since a loop fits itself at every turn.
  const auto consider = [&](std::int64_t shift) {
    const std::optional<Alignment> found = try_shift(anchor, other, shift);
    if (found && (!best || 2 * found->jitter < best->jitter)) best = found;
  };
  if (anchor.runs.size() == other.runs.size()) consider(0);
  for (std::int64_t distance = 0; distance <= kShiftsTried; ++distance) {
    for (const std::int64_t shift : {by_clock + distance, by_clock - distance, distance, -distance}) consider(shift);
  }
  return best;
}

std::vector<const CollectiveRun*> pair_runs(const Lane& anchor, const Lane& other, Nanos offset) {
  std::vector<const CollectiveRun*> partners(anchor.runs.size());
  Nanos last_met = std::max(anchor.runs.front().end, other.runs.front().end - offset);
  for (std::size_t at = 0, other_at = 0; at < anchor.runs.size() && other_at < other.runs.size();) {
    const CollectiveRun& ours = anchor.runs[at];
    const CollectiveRun& theirs = other.runs[other_at];
    const Nanos drift = std::max<Nanos>(ours.end - last_met, 0) / kDriftDivisor;
    const Nanos error = theirs.end - offset - ours.end;
    // If a record was lost, the next run of the lane that is behind fits better.
    const auto& behind = error > 0 ? anchor.runs : other.runs;
    const std::size_t next = (error > 0 ? at : other_at) + 1;
    const bool next_fits =
        next < behind.size() &&
        std::abs(std::abs(error) - (behind[next].end - behind[next - 1].end)) + drift < std::abs(error) / 2;
    const bool has_root = !is_barrier(ours.what->type);
    if (!are_alike(ours, theirs) || next_fits || (!has_root && !coincide(ours, theirs, offset, kUsualJitter + drift))) {
      ++(error > 0 ? at : other_at);
      continue;
    }
    partners[at++] = &other.runs[other_at++];
    if (has_root) continue;
    offset += std::clamp(error, -drift - 1, drift + 1);
    last_met = ours.end;
  }
  return partners;
}

// No rank can finish a barrier before another has begun it, so each one bounds the offset on both sides. The clocks
// drift, so only those close in time bound it together.
std::optional<Nanos> offset_error(const Lane& anchor, const Lane& other, Nanos offset) {
  constexpr Nanos kTogether = 1'000'000'000;
  const std::vector<const CollectiveRun*> partners = pair_runs(anchor, other, offset);
  std::map<Nanos, std::pair<Nanos, Nanos>> bounds;  // the least and the most, in each such time
  for (std::size_t at = 0; at < partners.size(); ++at) {
    const CollectiveRun& ours = anchor.runs[at];
    if (partners[at] == nullptr || !is_barrier(ours.what->type)) continue;
    const std::pair own{partners[at]->start - ours.end, partners[at]->end - ours.start};
    auto& [least, most] = bounds.try_emplace((ours.end - anchor.runs.front().end) / kTogether, own).first->second;
    least = std::max(least, own.first);
    most = std::min(most, own.second);
  }
  std::optional<Nanos> error;
  for (const auto& [time, bound] : bounds)
    error = std::max({error.value_or(0), std::abs(bound.first - offset), std::abs(bound.second - offset)});
  return error;
}

}  // namespace layertrace::analysis
