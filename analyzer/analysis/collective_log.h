#pragma once

#include <deque>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/device_clock.h"
#include "analyzer/model/collective_events.h"

namespace layertrace::analysis {

/// One process on one GPU.
struct Rank {
  const Process* process;
  DeviceIndex device;
  std::optional<std::int64_t> number;
  std::optional<std::int64_t> job_size;
  bool number_is_the_jobs = number.has_value();
  std::int64_t largest_communicator = 0;
  std::size_t lanes = 0;
  derive::DeviceClock clock;
  Nanos idle_outside_steps = 0;
  std::uint64_t collectives = 0;
  Nanos longest_exposed = 0;

  // From comparing it with the others.
  std::uint64_t compared = 0;
  std::uint64_t arrived_last = 0;
  Nanos stall = 0;
  Nanos exposed_stall = 0;
  Nanos delay = 0;
  Nanos longest_delay = 0;
  std::optional<Nanos> clock_offset;  // by the times as they were played
  std::optional<Nanos> clock_error;
  const Process* clock_reference = nullptr;
};

/// One rank's kernel of one collective. Ranks are played one after another, so each is kept until the end.
struct CollectiveRun {
  Nanos duration() const { return end - start; }

  Nanos start;
  Nanos end;
  Nanos exposed;  // the part in which its GPU ran no other kind of kernel
  const Collective* what;
};

/// A rank's kernels on one communicator, or on one stream where that is not known.
struct Lane {
  Rank* rank;
  bool involves_all;
  std::deque<CollectiveRun> runs;  // by start
};

/// One collective, on all the ranks where it was found.
struct Meeting {
  struct Member {
    Rank* rank;
    const CollectiveRun* run;
  };

  std::size_t communicator;  // from 1
  std::optional<std::int64_t> ranks;
  std::vector<Member> members;
};

/// Puts each run in exactly one meeting, and gives the ranks their clock offsets.
void match_collectives(const std::deque<Lane>& lanes, const std::function<void(const Meeting&)>& visit);

/// Adds `collective_types`, `collective_calls` and `ranks`.
void add_collective_tables(const std::deque<Lane>& lanes, const std::deque<Rank>& ranks, Output& output);

}  // namespace layertrace::analysis
