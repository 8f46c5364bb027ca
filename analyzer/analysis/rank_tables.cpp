#include <algorithm>
#include <set>

#include "analyzer/analysis/rank_use.h"
#include "analyzer/derive/distribution.h"

namespace layertrace::analysis {
namespace {

const Process& main_of(const RankUse& rank) { return *rank.front()->process; }

bool has_recorded(const RankUse& rank, bool Recorded::*subject) {
  return std::ranges::any_of(rank, [&](const ProcessUse* use) { return use->process->recorded.*subject; });
}

template <class Row>
std::vector<ColumnOf<Row>> after_identity(const std::vector<ColumnOf<Row>>& others) {
  std::vector<ColumnOf<Row>> columns{
      {"rank", Unit::kId, "As its launcher or trace says, or else NCCL. Null if the row is of a whole host.",
       [](const Row& row) { return row.rank->front()->rank; }},
      {"host", Unit::kText, "Its machine.", [](const Row& row) { return null_if_empty(main_of(*row.rank).host); }}};
  columns.insert(columns.end(), others.begin(), others.end());
  return columns;
}

struct Totals {
  const RankUse* rank;
  std::uint64_t steps = 0;
  std::optional<Nanos> step_time;
  std::optional<Nanos> slowest_step;
  derive::Distribution durations;
  Nanos start = std::numeric_limits<Nanos>::max();
  derive::IntervalUnion recorded;
};

Totals add_up(const RankUse& rank, Window window, const std::vector<Table::Row>& steps) {
  Totals totals{&rank};
  RankUse in_order = rank;
  std::ranges::sort(in_order, {}, [](const ProcessUse* use) { return use->process->start; });
  for (const ProcessUse* use : in_order) {
    const Process& process = *use->process;
    totals.start = std::min(totals.start, window.start_of(process));
    totals.recorded.add(window.start_of(process), window.end_of(process));
    // A helper's steps, such as a data loader's batches, are not the rank's.
    if (process.pid != main_of(rank).pid) continue;
    for (const Table::Row& step : std::span(steps).subspan(use->first_step, use->steps)) {
      if (step["partial"].flag()) continue;
      const auto duration = static_cast<Nanos>(step["duration_ns"].number());
      ++totals.steps;
      totals.step_time = totals.step_time.value_or(0) + duration;
      totals.slowest_step = std::max(totals.slowest_step.value_or(0), duration);
      totals.durations.add(duration);
    }
  }
  return totals;
}

template <class Value>
auto sum_of(bool Recorded::*subject, Value value) {
  return [=](const Totals& row) {
    std::uint64_t sum = 0;
    for (const ProcessUse* use : *row.rank) sum += std::invoke(value, *use);
    return null_unless(has_recorded(*row.rank, subject), sum);
  };
}

auto peak_of(Space space, bool Recorded::*subject) {
  return [=](const Totals& row) {
    std::uint64_t peak = 0;
    for (const ProcessUse* use : *row.rank) peak = std::max(peak, use->memory[index_of(space)].peak);
    return null_unless(
        peak != 0 || (subject != nullptr && has_recorded(*row.rank, subject) && !main_of(*row.rank).imported), peak);
  };
}

Cell count_processes(const Totals& row) {
  std::set<std::optional<std::int64_t>> pids;
  for (const ProcessUse* use : *row.rank) pids.insert(use->process->pid);
  return pids.size();
}

Cell cpu_time_of(const Totals& row) {
  std::optional<Nanos> sum;
  for (const ProcessUse* use : *row.rank) {
    if (use->cpu_time) sum = sum.value_or(0) + *use->cpu_time;
  }
  return sum;
}

Nanos busy_time_of(const ProcessUse& use) {
  Nanos sum = 0;
  for (const auto& [device, busy] : use.busy) sum += busy.total();
  return sum;
}

struct RankLayerRow {
  const RankUse* rank;
  std::string_view path;
  LayerUse use;  // with its children's kernels
};

std::map<std::string_view, LayerUse> layers_of(const RankUse& rank, const derive::RangeTree& tree,
                                               const HashMap<derive::RangeNodeId, std::string_view>& paths) {
  std::map<std::string_view, LayerUse> layers;
  for (const ProcessUse* process : rank) {
    for (const auto& [node, own] : process->layers) {
      for (derive::RangeNodeId above = node; above != derive::RangeNodeId{}; above = tree[above].parent) {
        const auto path = paths.find(above);
        if (path == paths.end()) continue;
        LayerUse& sum = layers[path->second];
        sum.kernel_time += own.kernel_time;
        sum.calls += above == node ? own.calls : 0;
        if (above == node && own.total) sum.total = sum.total.value_or(0) + *own.total;
      }
    }
  }
  return layers;
}

}  // namespace

Table make_rank_totals_table(const std::vector<RankUse>& ranks, Window window, const Tables& tables) {
  const std::vector<Table::Row> steps = ranks.empty() ? std::vector<Table::Row>() : table_named(tables, "steps").all();
  std::vector<Totals> rows;
  rows.reserve(ranks.size());
  for (const RankUse& rank : ranks) rows.push_back(add_up(rank, window, steps));
  return make_table<Totals>(
      "rank_totals", "Each rank of a job, with the processes that it started; or each host, if there are no ranks.",
      rows,
      after_identity<Totals>(
          {{"local_rank", Unit::kId, "Its number on that machine.",
            [](const Totals& row) { return main_of(*row.rank).job.local_rank; }},
           {"pid", Unit::kId, "Its main process: the one with the most steps, or else kernel time, or else events.",
            [](const Totals& row) { return main_of(*row.rank).pid; }},
           {"processes", Unit::kCount, "That one and the others.", count_processes},
           {"start_ns", Unit::kNanos, "When the first began.", &Totals::start},
           {"recorded_ns", Unit::kNanos, "The time in which any was being recorded.",
            [](const Totals& row) { return row.recorded.total(); }},
           {"steps", Unit::kCount, "The main process's whole steps. Null if it has none.",
            [](const Totals& row) { return null_unless(row.steps != 0, row.steps); }},
           {"step_total_ns", Unit::kNanos, "Their durations.", &Totals::step_time},
           {"step_p50_ns", Unit::kNanos, "The median.", [](const Totals& row) { return row.durations.percentile(50); }},
           {"step_max_ns", Unit::kNanos, "The slowest.", &Totals::slowest_step},
           {"kernel_ns", Unit::kNanos, "The sum of its kernels' durations.",
            sum_of(&Recorded::gpu, &ProcessUse::kernel_time)},
           {"gpu_ns", Unit::kNanos, "The union of a process's work on a GPU, summed over both.",
            sum_of(&Recorded::gpu, busy_time_of)},
           {"cpu_ns", Unit::kNanos, "Processor time, between each process's first and last samples.", cpu_time_of},
           {"host_peak_bytes", Unit::kBytes, "The most heap that one of its processes held.",
            peak_of(Space::kHost, &Recorded::heap)},
           {"device_peak_bytes", Unit::kBytes, "The same for device memory.", peak_of(Space::kDevice, &Recorded::gpu)},
           {"tensor_peak_bytes", Unit::kBytes, "The same for PyTorch's tensors.", peak_of(Space::kTensor, nullptr)},
           {"peak_rss_bytes", Unit::kBytes, "The same for resident memory.",
            [](const Totals& row) { return std::ranges::max(*row.rank, {}, &ProcessUse::peak_rss)->peak_rss; }},
           {"read_bytes", Unit::kBytes, "From files, through calls. Sockets and pipes are left out.",
            sum_of(&Recorded::files, &ProcessUse::read)},
           {"read_ns", Unit::kNanos, "The time in those calls.", sum_of(&Recorded::files, &ProcessUse::read_time)},
           {"write_bytes", Unit::kBytes, "To files.", sum_of(&Recorded::files, &ProcessUse::written)},
           {"mapped_bytes", Unit::kBytes, "Of files, touched or not.",
            sum_of(&Recorded::files, &ProcessUse::mapped)}}));
}

Table make_rank_layers_table(const std::vector<RankUse>& ranks, const derive::RangeTree& tree,
                             const HashMap<derive::RangeNodeId, std::string_view>& paths) {
  constexpr std::size_t kMostLayers = 256;
  std::vector<std::map<std::string_view, LayerUse>> by_rank;
  std::map<std::string_view, Nanos> longest;
  for (const RankUse& rank : ranks) {
    for (const auto& [path, use] : by_rank.emplace_back(layers_of(rank, tree, paths)))
      longest[path] = std::max({longest[path], use.total.value_or(0), use.kernel_time});
  }
  std::vector<std::pair<std::string_view, Nanos>> chosen(longest.begin(), longest.end());
  std::ranges::stable_sort(chosen, std::greater(), [](const auto& entry) { return entry.second; });
  chosen.resize(std::min(chosen.size(), kMostLayers));

  std::vector<RankLayerRow> rows;
  for (const auto& [path, time] : chosen) {
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      if (const auto use = by_rank[index].find(path); use != by_rank[index].end())
        rows.push_back({&ranks[index], path, use->second});
    }
  }
  return make_table<RankLayerRow>(
      "rank_layers", "Each of the 256 longest layers, on each row of rank_totals that ran it.", rows,
      after_identity<RankLayerRow>(
          {{"path", Unit::kText, "As in the table layers.",
            [](const RankLayerRow& row) { return std::string(row.path); }},
           {"calls", Unit::kCount, "Its calls on the host.", [](const RankLayerRow& row) { return row.use.calls; }},
           {"total_ns", Unit::kNanos, "Their time. Null if none was timed.",
            [](const RankLayerRow& row) { return row.use.total; }},
           {"kernel_ns", Unit::kNanos, "The sum of the durations of the kernels launched in it.",
            [](const RankLayerRow& row) {
              return null_unless(has_recorded(*row.rank, &Recorded::gpu), row.use.kernel_time);
            }}}));
}

}  // namespace layertrace::analysis
