#pragma once

// The machine's speed, as told by what most parts of a step did together.

#include "analyzer/diff/parts.h"

namespace layertrace::diff {

/// A part that is long enough to say something of the machine. No one part can outvote the rest.
struct Voter {
  std::size_t part;
  double usual;  // its median own time
  double weight;
};

/// None if there are too few to tell one part's change from everyone's.
std::vector<Voter> voters_among(const Parts& parts);

/// Divides each step's times by how much slower than usual most parts were in it.
Parts at_usual_pace(Parts parts);

/// In a second of processor time. None if the system was not sampled.
std::optional<double> preemptions_of(const Run& run);

/// How many more the new run has in a nanosecond: below zero if it has fewer, and zero unless they are far apart.
double extra_preemptions(const Run& base, const Run& now);

/// Where most of some shifts lie, and their standard deviation about it, unmoved by those that are changes.
struct Consensus {
  double centre = 0;
  double deviation = 0;
};

/// Where they fall in two camps, it is with the one nearer to `expected`.
Consensus consensus_of(std::vector<Weighted> shifts, double expected);

}  // namespace layertrace::diff
