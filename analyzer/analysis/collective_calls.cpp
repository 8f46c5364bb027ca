// Keeps each collective's kernel, with how much of it was hidden by compute, for comparing across ranks.

#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "analyzer/analysis/collective_finder.h"
#include "analyzer/analysis/collective_log.h"
#include "analyzer/derive/device_clock.h"
#include "analyzer/derive/host_clocks.h"

namespace layertrace::analysis {
namespace {

using derive::DeviceClock;

/// Measures the compute that runs beside each collective of one GPU.
class Overlap {
 public:
  /// Takes all work in order of starting, with its run if it is a collective.
  void add(const DeviceClock::Work& work, CollectiveRun* run) {
    close_until(work.start);
    if (run != nullptr) open_.push({run, compute_before(work.start)});
    if (work.kind != DeviceClock::kCompute) return;
    compute_ += std::max<Nanos>(work.end - std::max(work.start, computes_until_), 0);
    computes_until_ = std::max(computes_until_, work.end);
  }

  void close_until(Nanos time) {
    for (; !open_.empty() && open_.top().run->end <= time; open_.pop()) {
      CollectiveRun& run = *open_.top().run;
      const Nanos hidden = compute_before(run.end) - open_.top().compute_at_start;
      run.exposed = run.duration() - std::clamp<Nanos>(hidden, 0, run.duration());
    }
  }

 private:
  struct Open {
    bool operator<(const Open& other) const { return run->end > other.run->end; }

    CollectiveRun* run;
    Nanos compute_at_start;
  };

  /// No work that has been added may start after `time`.
  Nanos compute_before(Nanos time) const { return compute_ - (computes_until_ > time ? computes_until_ - time : 0); }

  std::priority_queue<Open> open_;
  Nanos compute_ = 0;
  Nanos computes_until_ = std::numeric_limits<Nanos>::min();
};

/// One of the current process's GPUs.
struct Seat {
  Rank* rank = nullptr;
  Overlap overlap;
  std::optional<std::size_t> last_step;
  std::map<std::tuple<bool, NameId, std::uint64_t, std::optional<std::int64_t>, std::uint64_t>, Lane*> lanes;
};

class CollectiveCallAnalysis final : public Analysis {
 public:
  explicit CollectiveCallAnalysis(const Context& context) : context_(context), finder_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) {
      process_ = &event.process;
      if (job_rank()) job_size_ = process_->job.ranks;
    });
    context.bus.on<derive::Steps>([this](const derive::Steps& steps) { has_steps_ = !steps.list.empty(); });
    context.bus.on<JobSize>([this](const JobSize& size) { job_size_ = size.ranks; });
    context.bus.on(this, &CollectiveCallAnalysis::on_work);
    context.bus.on(this, &CollectiveCallAnalysis::on_process_end);
  }

  void finish(Output& output) override {
    add_collective_tables(lanes_, ranks_, output);
    for (const Rank& rank : ranks_) {
      if (rank.clock_offset && rank.clock_error)
        context_.bus.publish(
            derive::ClockCompared{rank.process, rank.clock_reference, *rank.clock_offset, *rank.clock_error});
    }
  }

 private:
  /// A launcher numbers processes, which are NCCL's ranks only where each has one GPU.
  std::optional<std::int64_t> job_rank() const {
    const auto used =
        std::ranges::count_if(process_->gpu.devices, [](const auto& device) { return device.second.used; });
    return process_->imported || used <= 1 ? process_->rank : std::nullopt;
  }

  void on_work(const derive::PlacedWork& placed) {
    const DeviceClock::Work work = DeviceClock::describe(placed);
    const bool communicates = work.kind == DeviceClock::kCollective;
    const Collective what = communicates ? finder_.take(placed) : Collective();
    if (!placed.work.duration) return;
    // Ranks begin a collective apart and end it together, so only its end puts all of them in the window or none.
    const bool is_kept = communicates && context_.covers(work.end) && work.end <= context_.window.to;
    const bool is_timed = context_.covers(work.start);
    Seat& seat = seats_[placed.work.device];
    if (seat.rank == nullptr && (is_kept || is_timed))
      seat.rank = &ranks_.emplace_back(Rank{process_, placed.work.device, job_rank(), job_size_});
    if (is_timed) {
      const Nanos gap = seat.rank->clock.add(work);
      if (has_steps_ && (!placed.step || placed.step != seat.last_step)) seat.rank->idle_outside_steps += gap;
      seat.last_step = placed.step;
    }
    seat.overlap.add(work, is_kept ? &keep(seat, work, what) : nullptr);
  }

  CollectiveRun& keep(Seat& seat, const DeviceClock::Work& work, const Collective& what) {
    Rank& rank = *seat.rank;
    ++rank.collectives;
    if (!rank.number_is_the_jobs && what.rank && what.ranks > rank.largest_communicator) {
      rank.number = what.rank;
      rank.largest_communicator = what.ranks.value_or(0);
    }
    const bool is_named = what.group != NameId{} || what.communicator != 0;
    Lane*& lane =
        seat.lanes[{involves_all(what.type), what.group, what.communicator, what.ranks, is_named ? 0 : work.stream}];
    if (lane == nullptr) {
      lane = &lanes_.emplace_back(Lane{&rank, involves_all(what.type)});
      rank.lanes += lane->involves_all ? 1 : 0;
    }
    return lane->runs.emplace_back(CollectiveRun{work.start, work.end, 0, &*sorts_.insert(what).first});
  }

  void on_process_end(const ProcessEnded& /*event*/) {
    for (auto& [device, seat] : seats_) {
      seat.overlap.close_until(std::numeric_limits<Nanos>::max());
      if (seat.rank != nullptr) seat.rank->clock.finish();
    }
    seats_.clear();
    job_size_.reset();
  }

  Context context_;
  CollectiveFinder finder_;
  std::set<Collective> sorts_;
  std::deque<Rank> ranks_;
  std::deque<Lane> lanes_;

  // Of the current process.
  const Process* process_ = nullptr;
  bool has_steps_ = false;
  std::optional<std::int64_t> job_size_;
  std::map<DeviceIndex, Seat> seats_;
};

}  // namespace

std::unique_ptr<Analysis> make_collective_calls(const Context& context) {
  return std::make_unique<CollectiveCallAnalysis>(context);
}

}  // namespace layertrace::analysis
