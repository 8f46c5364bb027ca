// CUDA memory that is allocated and freed again and again, once the run has warmed up.

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/blocks.h"
#include "analyzer/derive/steps.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::analysis {
namespace {

struct Function {
  Space space;
  bool allocates;
};

/// The stream-ordered and pool calls are left out: they are the remedy.
std::optional<Function> memory_function(std::string_view name) {
  using Entry = std::pair<std::string_view, Function>;
  constexpr Function kDevice{Space::kDevice, true};
  constexpr Function kDeviceFree{Space::kDevice, false};
  constexpr Function kPinned{Space::kPinned, true};
  constexpr Function kPinnedFree{Space::kPinned, false};
  constexpr auto kFunctions = std::to_array<Entry>({{"Malloc", kDevice},
                                                    {"MallocPitch", kDevice},
                                                    {"Malloc3D", kDevice},
                                                    {"MallocManaged", kDevice},
                                                    {"MemAlloc", kDevice},
                                                    {"MemAllocPitch", kDevice},
                                                    {"MemAllocManaged", kDevice},
                                                    {"MemCreate", kDevice},
                                                    {"Free", kDeviceFree},
                                                    {"MemFree", kDeviceFree},
                                                    {"MemRelease", kDeviceFree},
                                                    {"MallocHost", kPinned},
                                                    {"HostAlloc", kPinned},
                                                    {"HostMalloc", kPinned},
                                                    {"HostRegister", kPinned},
                                                    {"MemAllocHost", kPinned},
                                                    {"MemHostAlloc", kPinned},
                                                    {"MemHostRegister", kPinned},
                                                    {"FreeHost", kPinnedFree},
                                                    {"HostFree", kPinnedFree},
                                                    {"HostUnregister", kPinnedFree},
                                                    {"MemFreeHost", kPinnedFree},
                                                    {"MemHostUnregister", kPinnedFree}});
  name.remove_prefix(std::min(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), name.size()));  // cuda, cu or hip
  const auto* const found = std::ranges::find(kFunctions, name, &Entry::first);
  return found == kFunctions.end() ? std::nullopt : std::optional(found->second);
}

/// The latest stretches in which a process's GPUs had no work.
class RecentGaps {
 public:
  void add_work(Nanos start, Nanos end) {
    constexpr std::size_t kMost = 4096;
    if (start > busy_until_) gaps_.emplace_back(busy_until_, start);
    if (gaps_.size() > kMost) gaps_.pop_front();
    busy_until_ = std::max(busy_until_, end);
  }

  /// All work that starts before `end` must have been added.
  Nanos idle_between(Nanos start, Nanos end) const {
    Nanos idle = std::max<Nanos>(end - std::max(start, busy_until_), 0);
    for (auto gap = gaps_.rbegin(); gap != gaps_.rend() && gap->second > start; ++gap)
      idle += std::max<Nanos>(std::min(gap->second, end) - std::max(gap->first, start), 0);
    return idle;
  }

 private:
  Nanos busy_until_ = 0;
  std::deque<std::pair<Nanos, Nanos>> gaps_;
};

struct Row {
  const Process* process;
  Space space;
  std::size_t steady_steps;
  std::set<std::size_t> steps{};
  std::set<std::string_view> functions{};
  std::map<StackId, std::uint64_t> stacks{};
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
  std::uint64_t bytes = 0;
  Nanos allocating = 0;
  Nanos freeing = 0;
  Nanos idle = 0;
};

class SteadyAllocationAnalysis final : public Analysis {
 public:
  explicit SteadyAllocationAnalysis(const Context& context) : context_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) {
      process_ = &event.process;
      first_of_process_ = rows_.size();
      gaps_ = {};
    });
    context.bus.on<derive::Steps>([this](const derive::Steps& steps) { steps_ = &steps; });
    context.bus.on<GpuWork>([this](const GpuWork& work) {
      if (work.duration) gaps_.add_work(work.time, work.time + *work.duration);
    });
    context.bus.on(this, &SteadyAllocationAnalysis::on_call);
    context.bus.on<derive::BlockAllocated>({Space::kDevice, Space::kPinned, Space::kManaged},
                                           [this](const auto& block) { on_block(block); });
  }

  void finish(Output& output) override {
    std::erase_if(rows_, [](const Row& row) { return row.allocations == 0; });
    output.tables.push_back(make_table<Row>(
        "steady_allocations",
        "Each process and kind of memory that CUDA was asked for after the warm-up, with no pool.", rows_,
        {{"pid", Unit::kId, "The process.", [](const Row& row) { return row.process->pid; }},
         {"space", Unit::kText, "device, which here includes managed, or pinned.",
          [](const Row& row) { return kSpaceNames[index_of(row.space)]; }},
         {"functions", Unit::kText, "Those that allocated or freed.", list_functions},
         {"steady_steps", Unit::kCount, "Whole steps after the first that are no warm-up.", &Row::steady_steps},
         {"steps", Unit::kCount, "Those of them that allocated.", [](const Row& row) { return row.steps.size(); }},
         {"allocations", Unit::kCount, "Calls that allocated in them.", &Row::allocations},
         {"frees", Unit::kCount, "Calls that freed.", &Row::frees},
         {"allocated_bytes", Unit::kBytes, "The sizes of the blocks. Null for an imported trace.",
          [](const Row& row) { return null_unless(row.bytes != 0, row.bytes); }},
         {"allocating_ns", Unit::kNanos, "Host time in the calls that allocated.", &Row::allocating},
         {"freeing_ns", Unit::kNanos, "In those that freed, which may wait for the GPU.", &Row::freeing},
         {"gpu_idle_ns", Unit::kNanos, "The part of both in which the process ran nothing on a GPU.",
          [](const Row& row) { return null_unless(row.process->recorded.gpu, row.idle); }},
         {"stack", Unit::kStack, "The commonest of the allocations.",
          [&](const Row& row) {
            const auto most = std::ranges::max_element(row.stacks, {}, [](const auto& entry) { return entry.second; });
            return most == row.stacks.end() ? Cell() : output.cuda_stack(most->first);
          }},
         {"rank", Unit::kId, "Its process's, in a distributed job.", [](const Row& row) { return row.process->rank; }},
         {"host", Unit::kText, "Its process's machine.",
          [](const Row& row) { return null_if_empty(row.process->host); }}}));
  }

 private:
  static Cell list_functions(const Row& row) {
    std::string list;
    for (const std::string_view name : row.functions) list.append(list.empty() ? "" : ", ").append(name);
    return list;
  }

  bool is_steady(std::size_t index) const {
    const derive::Step& step = steps_->list[index];
    return index != 0 && step.launched && !step.partial && step.phase != derive::Phase::kWarmUp;
  }

  std::optional<std::size_t> steady_step_at(Nanos time, ThreadId thread) const {
    const std::optional<std::size_t> step = steps_->find(time, thread);
    return step && is_steady(*step) ? step : std::nullopt;
  }

  Row& row_of(Space space) {
    for (Row& row : std::span(rows_).subspan(first_of_process_)) {
      if (row.space == space) return row;
    }
    std::size_t steady = 0;
    for (std::size_t index = 0; index < steps_->list.size(); ++index) steady += is_steady(index) ? 1 : 0;
    return rows_.emplace_back(Row{process_, space, steady});
  }

  void on_call(const ApiCall& call) {
    auto known = functions_.find(call.function);
    if (known == functions_.end())
      known = functions_.emplace(call.function, memory_function(context_.catalog[call.function])).first;
    const std::optional<Function> function = known->second;
    if (!function || call.error != 0) return;
    const std::optional<std::size_t> step = steady_step_at(call.time - call.duration, call.thread);
    if (!step) return;
    Row& row = row_of(function->space);
    if (function->allocates) row.steps.insert(*step);
    ++(function->allocates ? row.allocations : row.frees);
    (function->allocates ? row.allocating : row.freeing) += call.duration;
    row.functions.insert(context_.catalog[call.function]);
    row.idle += gaps_.idle_between(call.time - call.duration, call.time);
  }

  void on_block(const derive::BlockAllocated& block) {
    if (!steady_step_at(block.time, block.thread)) return;
    Row& row = row_of(block.space == Space::kPinned ? Space::kPinned : Space::kDevice);
    row.bytes += block.size;
    if (block.stack != StackId{}) ++row.stacks[block.stack];
  }

  Context context_;
  HashMap<NameId, std::optional<Function>> functions_;
  std::vector<Row> rows_;

  const Process* process_ = nullptr;
  std::size_t first_of_process_ = 0;
  const derive::Steps* steps_ = &derive::kNoSteps;
  RecentGaps gaps_;
};

}  // namespace

std::unique_ptr<Analysis> make_steady_allocations(const Context& context) {
  return std::make_unique<SteadyAllocationAnalysis>(context);
}

}  // namespace layertrace::analysis
