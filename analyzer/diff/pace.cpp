#include "analyzer/diff/pace.h"

#include <algorithm>
#include <cmath>

#include "analyzer/table/preemption_tally.h"

namespace layertrace::diff {

std::vector<Voter> voters_among(const Parts& parts) {
  constexpr std::size_t kMostVoters = 256;
  constexpr double kLargestShare = 0.05;
  std::vector<Voter> voters;
  double step_time = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const Values times = occurrences(parts[index].own);
    if (times.size() * 2 <= parts[index].own.size()) continue;
    const double usual = median(times);
    voters.push_back({index, usual, usual});
    step_time += usual;
  }
  std::ranges::stable_sort(voters, std::greater(), &Voter::weight);
  voters.resize(std::min(voters.size(), kMostVoters));
  double votes = 0;
  for (Voter& voter : voters) {
    voter.weight = std::min(voter.weight, kLargestShare * step_time);
    votes += voter.weight;
  }
  if (!voters.empty() && votes < 2.9 * voters.front().weight) voters.clear();
  return voters;
}

Parts at_usual_pace(Parts parts) {
  const std::vector<Voter> voters = voters_among(parts);
  for (std::size_t step = 0; !voters.empty() && step < parts.front().own.size(); ++step) {
    std::vector<Weighted> ratios;
    for (const Voter& voter : voters) {
      if (const double time = parts[voter.part].own[step]; time > 0)
        ratios.push_back({time / voter.usual, voter.weight});
    }
    if (ratios.size() * 2 < voters.size()) continue;
    const double pace = weighted_percentile(std::move(ratios), 50);
    for (Part& part : parts) {
      part.total[step] /= pace;
      part.own[step] /= pace;
    }
  }
  return parts;
}

std::optional<double> preemptions_of(const Run& run) {
  PreemptionTally tally;
  for (const Table::Row& process : run.rows("system")) tally.add(process);
  return tally.rate();
}

double extra_preemptions(const Run& base, const Run& now) {
  const std::optional<double> before = preemptions_of(base);
  const std::optional<double> after = preemptions_of(now);
  if (!before || !after) return 0;
  const double least = std::max(PreemptionTally::kBusyRate, std::min(*before, *after) / 2);
  return std::abs(*after - *before) < least ? 0 : (*after - *before) / 1e9;
}

Consensus consensus_of(std::vector<Weighted> shifts, double expected) {
  const double centre = std::clamp(expected, weighted_percentile(shifts, 35), weighted_percentile(shifts, 65));
  for (Weighted& shift : shifts) shift.value = std::abs(shift.value - centre);
  // A third of a normal distribution lies within 0.43 deviations of its centre.
  return {centre, weighted_percentile(std::move(shifts), 33) / 0.43};
}

}  // namespace layertrace::diff
