// What each GPU did with its time, and why it was idle for the rest.

#include <algorithm>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/by_gpu.h"
#include "analyzer/derive/device_clock.h"
#include "analyzer/model/input_limits.h"

namespace layertrace::analysis {
namespace {

using derive::DeviceClock;

struct Gpu {
  const Process* process;  // the first that saw it
  DeviceIndex index;
  std::string name;
  std::size_t users = 0;
  DeviceClock clock;
  // Processes are played one after another, so the work of a GPU that they share has to be kept.
  std::vector<DeviceClock::Work> shared_work;
};

/// One of the current process's GPUs.
struct Seat {
  Gpu* gpu = nullptr;
  std::array<Nanos, 2> last_ends{};  // two, since more work may start before another GPU wakes
};

class DeviceTimeAnalysis final : public Analysis {
 public:
  explicit DeviceTimeAnalysis(const Context& context) : context_(context) {
    for (const Process* process : context.processes) {
      for (const auto& [index, device] : process->gpu.devices) {
        Gpu& gpu = gpus_.of(*process, index);
        if (device.used && gpu.users++ == 0) gpu.process = process;
        if (gpu.name.empty()) gpu.name = device.name;
      }
    }
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) {
      process_ = &event.process;
      ++processes_played_;
      seats_.clear();
    });
    context.bus.on(this, &DeviceTimeAnalysis::on_work);
  }

  void finish(Output& output) override {
    std::vector<const Gpu*> rows;
    for (Gpu& gpu : gpus_.all()) {
      std::ranges::stable_sort(gpu.shared_work, {}, &DeviceClock::Work::start);
      for (const DeviceClock::Work& work : gpu.shared_work) gpu.clock.add(work);
      gpu.clock.finish();
      if (!gpu.clock.is_empty()) rows.push_back(&gpu);
    }
    output.tables.push_back(table_of(rows));
  }

 private:
  void on_work(const derive::PlacedWork& placed) {
    if (!placed.work.duration || !context_.covers(placed.work.time)) return;
    Seat& seat = seats_[placed.work.device];
    if (seat.gpu == nullptr) seat.gpu = &gpus_.of(*process_, placed.work.device);
    constexpr InputLimit kGpus{1024, "has a process with work on more than {} GPUs"};
    kGpus.enforce(seats_.size(), "the input");  // each piece of work is compared with every GPU's
    DeviceClock::Work work = DeviceClock::describe(placed);
    for (const auto& [index, other] : seats_) {
      if (&other == &seat) continue;
      for (const Nanos end : other.last_ends)
        work.follows_other_gpu |= end <= work.start && work.start - end <= DeviceClock::kLongestLatency;
    }
    seat.last_ends = {seat.last_ends[1], work.end};
    if (seat.gpu->users > 1) {
      work.stream ^= processes_played_ << 48U;
      seat.gpu->shared_work.push_back(work);
    } else {
      seat.gpu->clock.add(work);
    }
  }

  static Table table_of(const std::vector<const Gpu*>& rows) {
    using Row = const Gpu*;
    using enum DeviceClock::Kind;
    using enum DeviceClock::Cause;
    const auto time = [](DeviceClock::Kind kind) { return [kind](Row row) { return row->clock.time_in(kind); }; };
    const auto idle = [](DeviceClock::Cause cause) { return [cause](Row row) { return row->clock.idle_for(cause); }; };
    const auto share = [](DeviceClock::Kind first, DeviceClock::Kind last) {
      return [first, last](Row row) {
        Nanos total = 0;
        for (int kind = first; kind <= last; ++kind) total += row->clock.time_in(static_cast<DeviceClock::Kind>(kind));
        return ratio(total, row->clock.span());
      };
    };
    return make_table<Row>(
        "device_time", "Each GPU that did work. A moment goes to the first kind that ran, so the parts add up.", rows,
        {{"name", Unit::kText, "The model.", [](Row row) { return null_if_empty(row->name); }},
         {"index", Unit::kId, "Its number, as in devices.", &Gpu::index},
         {"host", Unit::kText, "Its machine.", [](Row row) { return null_if_empty(row->process->host); }},
         {"pid", Unit::kId, "The process that used it. Null if several did.",
          [](Row row) { return row->users > 1 ? Cell() : Cell(row->process->pid); }},
         {"rank", Unit::kId, "That process's, if a trace gives it.",
          [](Row row) { return row->users > 1 ? Cell() : Cell(row->process->rank); }},
         {"span_ns", Unit::kNanos, "From its first work to its last.", [](Row row) { return row->clock.span(); }},
         {"compute_ns", Unit::kNanos, "A kernel other than a collective ran.", time(kCompute)},
         {"collective_ns", Unit::kNanos, "A collective ran, and no other kernel.", time(kCollective)},
         {"host_to_device_ns", Unit::kNanos, "Such a copy ran, and no kernel.", time(kHostToDevice)},
         {"device_to_host_ns", Unit::kNanos, "Such a copy ran, and none of the above.", time(kDeviceToHost)},
         {"device_to_device_ns", Unit::kNanos, "The same for copies within the GPU.", time(kDeviceToDevice)},
         {"peer_to_peer_ns", Unit::kNanos, "The same for copies between GPUs.", time(kPeerToPeer)},
         {"other_copy_ns", Unit::kNanos, "The same for any other copy.", time(kOtherCopy)},
         {"set_ns", Unit::kNanos, "Only a memory set ran.", time(kSet)},
         {"idle_ns", Unit::kNanos, "Nothing ran. The next four are its causes, and are inferred.",
          [](Row row) { return row->clock.idle(); }},
         {"idle_host_ns", Unit::kNanos, "The host had not yet launched the next work.", idle(kHost)},
         {"idle_stream_ns", Unit::kNanos, "That was queued, and began as another stream's work ended.",
          idle(kOtherStream)},
         {"idle_launch_ns", Unit::kNanos, "It was queued, and began within 30 us.", idle(kBetweenLaunches)},
         {"idle_other_ns", Unit::kNanos, "It waited longer for something unseen, or has no launch on record.",
          idle(kUnexplained)},
         {"compute_share", Unit::kShare, "compute_ns over span_ns.", share(kCompute, kCompute)},
         {"collective_share", Unit::kShare, "The same for collective_ns.", share(kCollective, kCollective)},
         {"copy_share", Unit::kShare, "The same for all five kinds of copy.", share(kHostToDevice, kOtherCopy)},
         {"set_share", Unit::kShare, "The same for set_ns.", share(kSet, kSet)},
         {"idle_share", Unit::kShare, "The same for idle_ns.",
          [](Row row) { return ratio(row->clock.idle(), row->clock.span()); }}});
  }

  Context context_;
  derive::ByGpu<Gpu> gpus_;

  const Process* process_ = nullptr;
  std::uint64_t processes_played_ = 0;
  std::map<DeviceIndex, Seat> seats_;
};

}  // namespace

std::unique_ptr<Analysis> make_device_time(const Context& context) {
  return std::make_unique<DeviceTimeAnalysis>(context);
}

}  // namespace layertrace::analysis
