#include "analyzer/diff/part_changes.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <unordered_map>

#include "analyzer/diff/pace.h"
#include "analyzer/model/pass_names.h"

namespace layertrace::diff {
namespace {

constexpr std::size_t kFewestPeers = 4;

/// How far a part may be from the others by chance: in standard errors, and as a share of the machine's own shift.
struct Margin {
  double errors;
  double of_drift;
};

// A busy machine does not slow all code alike, so unlike parts may lie further apart.
constexpr Margin kBesidePeers{kErrorsOfChange, 0.05};
constexpr Margin kBesideAll{1.5 * kErrorsOfChange, 0.5};

/// A part that comes or goes, and takes less of a step than this, is listed and is no change.
constexpr double kLeastNewShare = 0.005;

/// One run's parts, and what is asked of them more than once.
struct Side {
  explicit Side(const Parts& all) : parts(all), steady(at_usual_pace(all)), sums(all.size()) {
    for (std::size_t index = parts.size(); index-- > 0;) {
      if (!occurrences(parts[index].total).empty()) indices[parts[index].key] = index;
      const Values own = occurrences(steady[index].own);
      if (!own.empty()) sums[index] += percentile(own, 25) * frequency(own);
      if (const auto parent = parts[index].parent) {
        sums[*parent] += sums[index];
      } else {
        step_time += sums[index];
      }
    }
  }

  std::optional<std::size_t> find(const std::string& key) const {
    const auto found = indices.find(key);
    return found == indices.end() ? std::nullopt : std::optional(found->second);
  }
  std::size_t steps() const { return parts.front().total.size(); }
  double frequency(const Values& times) const {
    return static_cast<double>(times.size()) / static_cast<double>(steps());
  }

  const Parts& parts;
  Parts steady;
  Values sums;  // of the lower quartiles of the own times of a part and of all inside it
  double step_time = 0;
  std::unordered_map<std::string, std::size_t> indices;  // of those that ran
};

/// How a part that is in both runs moved, by four measures.
struct Movement {
  Shift shift;
  double of_fast_steps = 0;
  double of_median = 0;
  double of_sum = 0;
  double frequency = 0;
  std::optional<Consensus> peers;  // those of its family that take about as long
};

/// The same layer of every block is of one family, as is one kernel in all its shapes.
std::string family_of(Subject subject, std::string key) {
  if (subject == Subject::kKernel) return split_kernel_key(key).front();
  std::erase_if(key, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return key;
}

/// Such a run is a whole step. With no layer to hold it against, the machine's speed would pass for its change.
void leave_unprofiled_unjudged(PartChange& part) {
  if (part.parent || !part.key.ends_with(kUnprofiledSuffix)) return;
  part = {part.key, {}, measured_once(part.change.base, part.change.now), part.quartile};
}

class Comparer {
 public:
  Comparer(Subject subject, const Parts& base, const Parts& now, double more_preemptions)
      : clock_(clock_of(subject)), more_preemptions_(more_preemptions), base_(base), now_(now), result_{subject} {}

  PartChanges run() {
    const bool have_any_in_common =
        std::ranges::any_of(base_.indices, [&](const auto& entry) { return now_.indices.contains(entry.first); });
    if (base_.indices.empty() || now_.indices.empty() || (!have_any_in_common && result_.subject != Subject::kKernel))
      return result_;
    list(base_);
    list(now_);
    find_pace();
    find_peers();
    for (const auto& [index, movement] : movements_) judge(result_.parts[index], movement);
    for (PartChange& part : result_.parts) leave_unprofiled_unjudged(part);
    find_causes(result_.parts);
    return std::move(result_);
  }

 private:
  void list(const Side& side) {
    for (const Part& part : side.parts) {
      if (!side.find(part.key) || !listed_.try_emplace(part.key, result_.parts.size()).second) continue;
      PartChange entry{part.key};
      if (part.parent) entry.parent = listed_.at(side.parts[*part.parent].key);
      const std::optional<std::size_t> before = base_.find(part.key);
      const std::optional<std::size_t> after = now_.find(part.key);
      if (before) entry.change.base = median(occurrences(base_.parts[*before].total));
      if (after) entry.change.now = median(occurrences(now_.parts[*after].total));
      if (before) entry.usual_time = base_.sums[*before];
      if (before && after) {
        movements_[result_.parts.size()] = movement_of(*before, *after);
        entry.quartile = {lower_quartile(occurrences(base_.steady[*before].total)),
                          lower_quartile(occurrences(now_.steady[*after].total))};
      } else {
        // What runs in few steps, such as a kernel for one length of input, may just have been missed.
        const Values times = occurrences(part.total);
        entry.change.verdict = before ? Verdict::kRemoved : Verdict::kAdded;
        entry.added_time = median(times) * side.frequency(times) * (before ? -1 : 1);
        entry.added_to_sum = entry.added_time;
        entry.stands_out =
            side.frequency(times) >= 0.5 && std::abs(entry.added_time) > kLeastNewShare * base_.step_time;
      }
      result_.parts.push_back(std::move(entry));
    }
  }

  Movement movement_of(std::size_t before, std::size_t after) const {
    const Values first = occurrences(base_.steady[before].total);
    const Values second = occurrences(now_.steady[after].total);
    const double frequency = base_.frequency(first);
    return {shift_of_quartiles(first, second), std::log(percentile(second, 10) / percentile(first, 10)),
            std::log(median(second) / median(first)),
            std::log(now_.sums[after] / now_.frequency(second) / (base_.sums[before] / frequency)), frequency};
  }

  void find_pace() {
    if (std::min(base_.steps(), now_.steps()) < kFewestSamples) return;
    std::vector<Weighted> shifts;
    for (const Voter& voter : voters_among(base_.parts)) {
      const std::optional<std::size_t> after = now_.find(base_.parts[voter.part].key);
      const Values times = after ? occurrences(now_.steady[*after].own) : Values();
      if (!times.empty())
        shifts.push_back({shift_of_quartiles(occurrences(base_.steady[voter.part].own), times).size, voter.weight});
    }
    if (shifts.size() < 3) return;
    whole_ = consensus_of(std::move(shifts), 0);
    result_.pace = whole_.centre;
    if (std::abs(whole_.centre) > clock_.most_drift) whole_.centre = 0;
  }

  void find_peers() {
    if (!result_.pace) return;
    std::map<std::string, std::vector<std::size_t>> families;
    for (const auto& [index, movement] : movements_) {
      if (movement.shift.error) families[family_of(result_.subject, result_.parts[index].key)].push_back(index);
    }
    for (auto& [name, members] : families) {
      Values times;
      for (const std::size_t index : members) times.push_back(result_.parts[index].usual_time);
      const double usual = median(std::move(times));
      std::erase_if(members, [&](std::size_t index) {
        return result_.parts[index].usual_time > 2 * usual || result_.parts[index].usual_time < usual / 2;
      });
      if (members.size() < kFewestPeers) continue;
      std::vector<Weighted> shifts;
      for (const std::size_t index : members) shifts.push_back({movements_[index].shift.size, 1});
      const Consensus peers = consensus_of(std::move(shifts), whole_.centre);
      for (const std::size_t index : members) movements_[index].peers = peers;
    }
  }

  void judge(PartChange& part, const Movement& movement) const {
    Change& change = part.change;
    const double time = change.base.value() * movement.frequency;
    const double least = std::max(clock_.least_shift, std::log1p(clock_.least_share * base_.step_time / time));
    if (!movement.shift.error) {
      change = measured_once(change.base, change.now);
      part.added_time = change.loss() * movement.frequency;
      part.added_to_sum = part.added_time;
      part.stands_out = std::min(base_.steps(), now_.steps()) < kFewestSamples && std::abs(movement.shift.size) > least;
      return;
    }
    const auto noise_about = [&](const Consensus& others, const Margin& margin) {
      const double error = std::max(*movement.shift.error, others.deviation);
      return std::max(least, margin.errors * error) + margin.of_drift * std::abs(whole_.centre);
    };
    double centre = whole_.centre;
    double noise = noise_about(whole_, kBesideAll);
    // Its peers are the finer yardstick, unless they have changed too.
    const Consensus peers = movement.peers.value_or(whole_);
    const bool has_peers = movement.peers && std::abs(peers.centre - centre) < noise;
    if (has_peers) {
      centre = peers.centre;
      noise = noise_about(peers, kBesidePeers);
    }
    const double net = movement.shift.size - centre;
    const auto agrees = [&](double shift) { return shift / net > 0.5; };
    part.net_change = std::expm1(net);
    part.others_change = std::expm1(centre);
    part.added_time = std::expm1(net) * time;
    part.added_to_sum = std::expm1(movement.of_sum - centre) * part.usual_time;
    // Being preempted lengthens the slow steps, and whatever is long, but leaves the fast steps and short parts alone.
    part.stands_out = std::abs(net) > noise && agrees(movement.shift.size - whole_.centre) &&
                      agrees(movement.of_fast_steps - centre) && agrees(movement.of_median - centre) &&
                      agrees(movement.of_sum - centre);
    // Unless it is so long that no step escapes.
    if (!has_peers && net * more_preemptions_ > 0 &&
        std::abs(more_preemptions_) * std::max(change.base, change.now).value() > 0.5)
      part.stands_out = false;
    change.noise = std::expm1(noise);
    const double raw = std::log(change.now.value() / change.base.value());
    change.verdict = std::abs(raw) > noise ? Verdict::kDrift : verdict_within_noise(raw);
    if (part.stands_out) change.verdict = net > 0 ? Verdict::kWorse : Verdict::kBetter;
  }

  const Clock& clock_;
  double more_preemptions_;
  Side base_;
  Side now_;
  PartChanges result_;
  std::unordered_map<std::string, std::size_t> listed_;
  std::map<std::size_t, Movement> movements_;  // by index in the result
  Consensus whole_;
};

}  // namespace

double PartChanges::explained() const {
  double time = 0;
  for (const PartChange& part : parts) time += part.is_cause ? part.added_time : 0;
  return time;
}

PartChanges compare_parts(Subject subject, const Parts& base, const Parts& now, double more_preemptions) {
  return Comparer(subject, base, now, more_preemptions).run();
}

}  // namespace layertrace::diff
