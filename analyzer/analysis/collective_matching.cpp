// Sorts the ranks' lanes into communicators, and their kernels into collectives.

#include <algorithm>

#include "analyzer/analysis/collective_alignment.h"

namespace layertrace::analysis {
namespace {

struct Partner {
  const Lane* lane;
  Alignment alignment;
};

const Collective& sample_of(const Lane& lane) { return *lane.runs.front().what; }

/// A trace numbers the ranks of the job, and NCCL those of the communicator.
std::optional<std::int64_t> place_of(const Lane& lane) {
  if (sample_of(lane).rank) return sample_of(lane).rank;
  return lane.rank->number_is_the_jobs ? lane.rank->number : std::nullopt;
}

bool take_one_place(const Lane& first, const Lane& second) {
  return first.rank == second.rank || (place_of(first) && place_of(first) == place_of(second));
}

/// Takes out of `free` the lane that fits the anchor best, for each other place in its communicator.
std::vector<Partner> take_partners(const Lane& anchor, std::vector<const Lane*>& free) {
  const Collective& ours = sample_of(anchor);
  std::vector<Partner> fitting;
  for (const Lane* lane : free) {
    const Collective& theirs = sample_of(*lane);
    if (!anchor.involves_all || !lane->involves_all || theirs.group != ours.group || theirs.ranks != ours.ranks ||
        take_one_place(anchor, *lane)) {
      continue;
    }
    if (const std::optional<Alignment> alignment = align(anchor, *lane)) fitting.push_back({lane, *alignment});
  }
  std::ranges::stable_sort(fitting, {}, [](const Partner& partner) {
    return std::pair(partner.alignment.jitter, std::abs(partner.alignment.offset));
  });
  std::vector<Partner> partners;
  for (const Partner& candidate : fitting) {
    if (ours.ranks && std::ssize(partners) + 1 >= *ours.ranks) break;
    if (std::ranges::any_of(partners, [&](const Partner& each) { return take_one_place(*each.lane, *candidate.lane); }))
      continue;
    partners.push_back(candidate);
    std::erase(free, candidate.lane);
  }
  return partners;
}

/// An old trace does not say. If the whole job met, and has no other communicator, that is the size.
std::optional<std::int64_t> size_of(const Lane& anchor, const std::vector<Partner>& partners) {
  if (sample_of(anchor).ranks) return sample_of(anchor).ranks;
  if (anchor.rank->lanes != 1 || anchor.rank->job_size != std::ssize(partners) + 1) return {};
  return anchor.rank->job_size;
}

void note_offsets(const Lane& anchor, const std::vector<Partner>& partners) {
  if (partners.empty()) return;
  Rank& base = *anchor.rank;
  if (!base.clock_offset) {
    base.clock_offset = base.clock_error = 0;
    base.clock_reference = base.process;
  }
  for (const Partner& partner : partners) {
    Rank& rank = *partner.lane->rank;
    if (rank.clock_offset) continue;
    rank.clock_offset = base.clock_offset.value_or(0) + partner.alignment.offset;
    rank.clock_reference = base.clock_reference;
    const std::optional<Nanos> error = offset_error(anchor, *partner.lane, partner.alignment.offset);
    if (error && base.clock_error) rank.clock_error = *base.clock_error + *error;
  }
}

void visit_meetings(const Lane& anchor, const std::vector<Partner>& partners, Meeting meeting,
                    const std::function<void(const Meeting&)>& visit) {
  std::vector<std::vector<const CollectiveRun*>> paired;
  for (const Partner& partner : partners) {
    const auto& runs = paired.emplace_back(pair_runs(anchor, *partner.lane, partner.alignment.offset));
    auto next = runs.begin();
    for (const CollectiveRun& run : partner.lane->runs) {
      while (next != runs.end() && *next == nullptr) ++next;
      if (next != runs.end() && *next == &run) {
        ++next;
      } else {
        meeting.members = {{partner.lane->rank, &run}};
        visit(meeting);
      }
    }
  }
  for (std::size_t at = 0; at < anchor.runs.size(); ++at) {
    meeting.members = {{anchor.rank, &anchor.runs[at]}};
    for (std::size_t index = 0; index < partners.size(); ++index) {
      if (paired[index][at] != nullptr) meeting.members.push_back({partners[index].lane->rank, paired[index][at]});
    }
    visit(meeting);
  }
}

}  // namespace

void match_collectives(const std::deque<Lane>& lanes, const std::function<void(const Meeting&)>& visit) {
  std::vector<const Lane*> free;
  free.reserve(lanes.size());
  for (const Lane& lane : lanes) free.push_back(&lane);
  // The longest lane is the anchor, since only what it has can be compared.
  std::ranges::stable_sort(
      free, {}, [](const Lane* lane) { return std::pair(-std::ssize(lane->runs), lane->rank->number.value_or(0)); });
  for (std::size_t communicator = 1; !free.empty(); ++communicator) {
    const Lane& anchor = *free.front();
    free.erase(free.begin());
    const std::vector<Partner> partners = take_partners(anchor, free);
    note_offsets(anchor, partners);
    visit_meetings(anchor, partners, {communicator, size_of(anchor, partners)}, visit);
  }
}

}  // namespace layertrace::analysis
