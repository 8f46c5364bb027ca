#pragma once

// What each process did, kept for putting the ranks of a job side by side.

#include <map>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/interval_union.h"
#include "analyzer/model/hash_map.h"

namespace layertrace::analysis {

struct LayerUse {
  std::uint64_t calls = 0;
  std::optional<Nanos> total;
  Nanos kernel_time = 0;  // of its own launches, and not its children's
};

struct ProcessUse {
  struct Level {
    std::uint64_t live = 0;
    std::uint64_t peak = 0;
  };

  const Process* process;
  std::optional<std::int64_t> rank;  // its launcher's, or else in its largest communicator
  std::size_t first_step = 0;        // among the rows of the table steps
  std::size_t steps = 0;
  HashMap<derive::RangeNodeId, LayerUse> layers;
  Nanos kernel_time = 0;
  std::map<std::uint32_t, derive::IntervalUnion> busy;  // by device
  std::array<Level, kSpaceNames.size()> memory;
  std::optional<std::int64_t> peak_rss;
  std::optional<Nanos> cpu_time;
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  std::uint64_t mapped = 0;
  Nanos read_time = 0;
};

/// One rank's processes, or where no process has a rank, one host's. The one that does its work comes first.
using RankUse = std::vector<const ProcessUse*>;

/// `tables` must have the table steps.
Table make_rank_totals_table(const std::vector<RankUse>& ranks, Window window, const Tables& tables);
Table make_rank_layers_table(const std::vector<RankUse>& ranks, const derive::RangeTree& tree,
                             const HashMap<derive::RangeNodeId, std::string_view>& paths);

}  // namespace layertrace::analysis
