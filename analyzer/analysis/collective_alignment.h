#pragma once

// Which kernels of two ranks are the same collective. Ranks run a communicator's collectives in one order and finish
// each together, but their recordings may begin at different ones, and their clocks may differ.

#include "analyzer/analysis/collective_log.h"

namespace layertrace::analysis {

struct Alignment {
  Nanos offset;  // how far the other lane's clock is ahead
  Nanos jitter;  // how much that seems to change from one collective to the next
};

/// None if the lanes do not seem to be of one communicator.
std::optional<Alignment> align(const Lane& anchor, const Lane& other);

/// For each run of the anchor, the other's or null.
std::vector<const CollectiveRun*> pair_runs(const Lane& anchor, const Lane& other, Nanos offset);

/// How far `offset` can be from the truth, at any time in the run. None if no barrier says.
std::optional<Nanos> offset_error(const Lane& anchor, const Lane& other, Nanos offset);

}  // namespace layertrace::analysis
