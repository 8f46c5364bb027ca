#include "analyzer/analysis/rank_use.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "analyzer/derive/blocks.h"
#include "analyzer/derive/gpu_facts.h"
#include "analyzer/derive/layer_path.h"
#include "analyzer/model/library_events.h"
#include "analyzer/model/system_events.h"

namespace layertrace::analysis {
namespace {

/// So that the report of a lone program pays nothing for these tables.
bool may_be_a_job(const std::vector<const Process*>& processes) {
  const auto is_apart = [&](const Process* process) {
    return process->rank || process->host != processes.front()->host;
  };
  return std::ranges::any_of(processes, is_apart) ||
         std::ranges::count_if(processes, [](const Process* process) { return process->recorded.gpu; }) > 1;
}

class RankUseAnalysis final : public Analysis {
 public:
  explicit RankUseAnalysis(const Context& context) : context_(context) {
    if (!may_be_a_job(context.processes)) return;
    EventBus& bus = context.bus;
    bus.on(this, &RankUseAnalysis::on_process);
    bus.on<derive::Steps>([this](const derive::Steps& steps) { steps_ += use().steps = steps.list.size(); });
    bus.on<derive::LayerPath>([this](const derive::LayerPath& layer) { paths_[layer.node] = layer.path; });
    bus.on<derive::BlockAllocated>([this](const auto& block) { change(block.space, block.time, block.size); });
    bus.on<derive::BlockReleased>([this](const auto& block) { change(block.space, block.time, -block.size); });
    bus.on(this, &RankUseAnalysis::on_range);
    bus.on(this, &RankUseAnalysis::on_work);
    bus.on(this, &RankUseAnalysis::on_file);
    bus.on(this, &RankUseAnalysis::on_sample);
    bus.on(this, &RankUseAnalysis::on_message);
    bus.on(this, &RankUseAnalysis::on_process_end);
  }

  void finish(Output& output) override {
    const bool has_ranks = std::ranges::any_of(uses_, [](const ProcessUse& use) { return use.rank.has_value(); });
    std::map<std::pair<std::optional<std::int64_t>, std::string>, RankUse> groups;
    for (const ProcessUse& use : uses_) {
      if (use.rank || (!has_ranks && !use.process->host.empty())) groups[{use.rank, use.process->host}].push_back(&use);
    }
    std::vector<RankUse> ranks;
    for (auto& [key, members] : groups) {
      std::ranges::stable_sort(members, std::greater(), [](const ProcessUse* use) {
        return std::tuple(use->steps, use->kernel_time, use->process->events);
      });
      if (has_ranks || groups.size() > 1) ranks.push_back(std::move(members));
    }
    output.tables.push_back(make_rank_totals_table(ranks, context_.window, output.tables));
    output.tables.push_back(make_rank_layers_table(ranks, context_.ranges, paths_));
  }

 private:
  ProcessUse& use() { return uses_.back(); }

  void on_process(const ProcessBegan& event) {
    uses_.push_back({&event.process, event.process.rank, steps_});
    first_cpu_time_.reset();
    places_.clear();
  }

  /// The window may open at the peak.
  void change(Space space, Nanos time, std::uint64_t bytes) {
    ProcessUse::Level& level = use().memory[index_of(space)];
    if (context_.covers(time)) level.peak = std::max({level.peak, level.live, level.live + bytes});
    level.live += bytes;
  }

  void on_range(const derive::RangeClosed& range) {
    if (!context_.covers(range.end)) return;
    LayerUse& layer = use().layers[range.node];
    ++layer.calls;
    if (range.timed) layer.total = layer.total.value_or(0) + range.total;
  }

  void on_work(const derive::PlacedWork& placed) {
    const GpuWork& work = placed.work;
    if (!work.duration || !context_.covers(work.time)) return;
    use().busy[work.device].add(work.time, work.time + *work.duration);
    if (work.kind != WorkKind::kKernel) return;
    use().kernel_time += *work.duration;
    use().layers[placed.origin.layer].kernel_time += *work.duration;
  }

  void on_file(const FileAccess& access) {
    if (!context_.covers(access.time) || !context_.catalog[access.file].is_stored()) return;
    use().read += access.action == FileAction::kRead ? access.bytes : 0;
    use().read_time += access.action == FileAction::kRead ? access.duration.value_or(0) : 0;
    use().written += access.action == FileAction::kWrite ? access.bytes : 0;
    use().mapped += access.action == FileAction::kMap ? access.bytes : 0;
  }

  void on_sample(const SystemSample& sample) {
    if (!context_.covers(sample.time)) return;
    // The kernel's own peak is of the whole run.
    const bool is_whole = !use().process->stretch.is_late() && context_.covers(use().process->start);
    use().peak_rss = std::max({use().peak_rss, sample.rss_bytes, is_whole ? sample.highest_rss_bytes : Reading()});
    if (!sample.counters.user_ns || !sample.counters.system_ns) return;
    const Nanos time = *sample.counters.user_ns + *sample.counters.system_ns;
    const Nanos first = first_cpu_time_.value_or(time);
    if (std::exchange(first_cpu_time_, first)) use().cpu_time = time - first;
  }

  void on_message(const Message& message) {
    if (message.rank && message.ranks > 1) places_[message.ranks.value_or(0)].insert(*message.rank);
  }

  void on_process_end(const ProcessEnded& /*event*/) {
    for (ProcessUse::Level& level : use().memory) level.peak = std::max(level.peak, level.live);
    if (!use().rank && !places_.empty() && places_.rbegin()->second.size() == 1)
      use().rank = *places_.rbegin()->second.begin();
  }

  Context context_;
  std::deque<ProcessUse> uses_;
  std::size_t steps_ = 0;
  HashMap<derive::RangeNodeId, std::string_view> paths_;

  // Of the current process.
  std::optional<Nanos> first_cpu_time_;
  std::map<std::int64_t, std::set<std::int64_t>> places_;  // in its communicators, by their size
};

}  // namespace

std::unique_ptr<Analysis> make_rank_use(const Context& context) { return std::make_unique<RankUseAnalysis>(context); }

}  // namespace layertrace::analysis
