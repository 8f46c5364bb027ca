// Where the time went before each process's first step, and what that step cost beyond the later ones.

#include <algorithm>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/busy_time.h"
#include "analyzer/derive/distribution.h"
#include "analyzer/derive/fork_start.h"
#include "analyzer/derive/loading_time.h"
#include "analyzer/derive/sampled_interval.h"
#include "analyzer/derive/steps.h"
#include "analyzer/model/cuda_names.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::analysis {
namespace {

using derive::SampledInterval;

/// Where several go on at once, the moment belongs to the first.
enum Part : std::uint8_t { kReading, kUpload, kGpuSetup, kLibraries, kImports, kParts };

struct Startup {
  Nanos recorded() const { return first.start - process->start + before_first_call; }
  Nanos total() const { return recorded() + before_shim.value_or(0); }
  Nanos time_in(Part part) const { return up_to[part].total() - (part == 0 ? 0 : up_to[part - 1].total()); }

  /// Under a debugger or in a notebook the whole program looks like an import, its steps included.
  bool shows_imports() const { return modules_around_step.value_or(1) <= 1; }
  Nanos time_in_imports() const { return shows_imports() ? time_in(kImports) : 0; }
  std::uint64_t allocations_in_loading() const {
    return library_allocations + (shows_imports() ? import_allocations : 0);
  }

  const Process* process;
  derive::Step first;
  std::optional<Nanos> later_step;
  SampledInterval before;
  SampledInterval during;
  std::optional<Nanos> before_shim;
  std::array<derive::BusyTime, kParts> up_to{};  // the union of a part and those before it
  std::optional<unsigned> modules_around_step;
  std::uint64_t read_bytes = 0;
  std::uint64_t mapped_bytes = 0;
  std::uint64_t uploaded_bytes = 0;
  std::uint64_t library_allocations = 0;
  std::uint64_t import_allocations = 0;
  Nanos stalled = 0;
  Nanos before_first_call = 0;  // of a forked child
};

/// The median of the steps that did the same work as the first.
std::optional<Nanos> time_of_later_steps(const std::vector<derive::Step>& steps) {
  const derive::Step& first = steps.front();
  std::vector<Nanos> times;
  for (const derive::Step& step : std::span(steps).subspan(1)) {
    const bool is_same_phase = first.phase == step.phase || first.phase == derive::Phase::kWarmUp;
    if (!step.partial && is_same_phase && step.pass == first.pass && step.tokens == first.tokens)
      times.push_back(step.duration());
  }
  if (times.empty() || first.partial) return {};
  return derive::median_of(std::move(times));
}

/// The loader's blocks are small, so a sampled heap has too few of them.
bool shows_loading(const Process& process) { return process.recorded.heap && process.heap_sample_bytes == 0; }

class StartupAnalysis final : public Analysis {
 public:
  explicit StartupAnalysis(const Context& context) : context_(context), loading_(context.catalog) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on(this, &StartupAnalysis::on_steps);
    context.bus.on(this, &StartupAnalysis::on_sample);
    context.bus.on(this, &StartupAnalysis::on_access);
    context.bus.on<Allocation>([this](const Allocation& event) { on_allocation(event); });
    context.bus.on<ApiCall>([this](const ApiCall& call) {
      if (call.time > end_) return;
      add(waits_for_gpu(context_.catalog[call.function]) ? kUpload : kGpuSetup, call.time - call.duration, call.time);
    });
    context.bus.on<RecorderStall>([this](const RecorderStall& stall) {
      if (stall.time < end_) rows_.back().stalled += std::min(stall.duration, end_ - stall.time);
    });
    context.bus.on<CopyCall>([this](const CopyCall& copy) { count_copy(copy.time, copy.direction, copy.bytes); });
    context.bus.on<GpuWork>([this](const GpuWork& work) { count_copy(work.time, work.direction, work.bytes); });
    context.bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) {
      end_ = first_step_end_ = kNever;
      mapped_.clear();
      loading_.end_process();
    });
  }

  void finish(Output& output) override {
    const auto part = [](Part which, bool (*is_known)(const Startup&)) {
      return [=](const Startup& row) { return null_unless(is_known(row), row.time_in(which)); };
    };
    const auto has_files = [](const Startup& row) { return row.process->recorded.files; };
    // Without CUPTI, a statically linked runtime makes its calls unseen.
    const auto has_cuda = [](const Startup& row) {
      return row.process->recorded.gpu || !row.process->gpu.initialized || row.time_in(kGpuSetup) != 0;
    };
    const auto counter = [](SampledInterval Startup::*interval, Reading ProcessCounters::*figure) {
      return [=](const Startup& row) { return (row.*interval).added().*figure; };
    };
    output.tables.push_back(make_table<Startup>(
        "startup", "Each process that has steps, from its exec to the first. The six parts add up to total_ns.", rows_,
        {{"pid", Unit::kId, "The process.", [](const Startup& row) { return row.process->pid; }},
         {"program", Unit::kText, "Its name.", [](const Startup& row) { return row.process->name(); }},
         {"total_ns", Unit::kNanos, "From its exec or fork to its first step.", &Startup::total},
         {"exec_ns", Unit::kNanos, "Before the shim started: the exec, and linking. An estimate from processor time.",
          &Startup::before_shim},
         {"libraries_ns", Unit::kNanos, "In constructors, dlopen and Python's imports. Inferred from stacks.",
          [](const Startup& row) {
            return null_unless(shows_loading(*row.process), row.time_in(kLibraries) + row.time_in_imports());
          }},
         {"weights_ns", Unit::kNanos, "In calls that read or map files of 1 MiB or more. Page faults are not calls.",
          part(kReading, has_files)},
         {"upload_ns", Unit::kNanos, "In CUDA calls that copy, or wait for the GPU.", part(kUpload, has_cuda)},
         {"gpu_setup_ns", Unit::kNanos, "In other CUDA calls.", part(kGpuSetup, has_cuda)},
         {"other_ns", Unit::kNanos, "The rest: the program's own work, page faults, and waiting for a request.",
          [](const Startup& row) { return row.recorded() - row.up_to[kLibraries].total() - row.time_in_imports(); }},
         {"read_bytes", Unit::kBytes, "Read from those files.", &Startup::read_bytes},
         {"mapped_bytes", Unit::kBytes, "Mapped from them, touched or not, up to the size of each.",
          &Startup::mapped_bytes},
         {"upload_bytes", Unit::kBytes, "Copied from the host to a GPU.",
          [&](const Startup& row) { return null_unless(has_cuda(row), row.uploaded_bytes); }},
         {"cpu_ns", Unit::kNanos,
          "Processor time of all its threads, from the fork or the shim's start to the first step.",
          [](const Startup& row) { return row.before.cpu_time(); }},
         {"storage_bytes", Unit::kBytes, "Fetched from storage in that time, for any file.",
          counter(&Startup::before, &ProcessCounters::storage_read_bytes)},
         {"first_step_ns", Unit::kNanos, "The first step. Null if it did not end.",
          [](const Startup& row) { return null_unless(!row.first.partial, row.first.duration()); }},
         {"later_step_ns", Unit::kNanos, "The median of later steps of the same model, with as many tokens.",
          &Startup::later_step},
         {"first_step_faults", Unit::kCount, "Page faults in the first step. Null unless samples lie at its ends.",
          [](const Startup& row) { return row.during.faults(); }},
         {"first_step_system_ns", Unit::kNanos, "The kernel's processor time in it, for faults among other things.",
          counter(&Startup::during, &ProcessCounters::system_ns)},
         {"first_step_storage_bytes", Unit::kBytes, "Fetched from storage during it.",
          counter(&Startup::during, &ProcessCounters::storage_read_bytes)},
         {"first_step_user_ns", Unit::kNanos, "The program's own processor time in it, over all threads.",
          counter(&Startup::during, &ProcessCounters::user_ns)},
         {"libraries_allocations", Unit::kCount, "Allocations in libraries_ns. Recording took the stack of each.",
          [](const Startup& row) { return null_unless(shows_loading(*row.process), row.allocations_in_loading()); }},
         {"stall_ns", Unit::kNanos,
          "The recorder's pauses before the first step, over all threads. The parts include them.", &Startup::stalled},
         {"rank", Unit::kId, "Its process's, in a distributed job.",
          [](const Startup& row) { return row.process->rank; }},
         {"host", Unit::kText, "Its process's machine.",
          [](const Startup& row) { return null_if_empty(row.process->host); }},
         {"forked", Unit::kFlag, "Whether it counts from a fork, and so leaves out what its parent had done.",
          [](const Startup& row) { return row.process->forked; }}}));
  }

 private:
  static constexpr Nanos kNever = std::numeric_limits<Nanos>::min();

  void on_steps(const derive::Steps& steps) {
    // An imported trace begins in the middle of a run, as does a recording that was delayed.
    if (steps.list.empty() || process_->imported || process_->stretch.is_late() || !context_.covers(process_->start))
      return;
    const derive::Step& first = steps.list.front();
    rows_.push_back(
        {process_, first, time_of_later_steps(steps.list), {process_->start, first.start}, {first.start, first.end}});
    end_ = first.start;
    first_step_end_ = first.end;
    if (process_->follows_exec) rows_.back().before_shim = time_since_exec();
  }

  std::optional<Nanos> time_since_exec() const {
    std::optional<Nanos> exec;
    for (const Process* other : context_.processes) {
      if (other->pid == process_->pid && other->host == process_->host && other->end <= process_->start)
        exec = std::max(exec.value_or(other->end), other->end);
    }
    return exec ? std::optional(process_->start - *exec) : std::nullopt;
  }

  void on_sample(const SystemSample& sample) {
    if (end_ == kNever) return;
    Startup& row = rows_.back();
    row.before.add(sample);
    row.during.add(sample);
    if (sample.occasion == SystemSample::Occasion::kStart && !process_->follows_exec && !process_->forked)
      row.before_shim = derive::cpu_time_of(sample.counters);
    if (const auto fork = derive::ForkStart::of(*process_, sample, context_.window); fork && fork->time) {
      row.before_first_call = sample.time - *fork->time;
      row.before.start_with(fork->counters);
    }
  }

  void on_allocation(const Allocation& event) {
    if (event.time > first_step_end_ || event.stack == StackId{} || process_->heap_sample_bytes != 0) return;
    if (event.time <= end_) {
      if (const auto stretch = loading_.until(event)) {
        add(stretch->is_python ? kImports : kLibraries, stretch->start, event.time);
        ++(stretch->is_python ? rows_.back().import_allocations : rows_.back().library_allocations);
      }
    } else if (const unsigned modules = loading_.python_modules_in(event.stack); modules != 0) {
      std::optional<unsigned>& fewest = rows_.back().modules_around_step;
      fewest = std::min(fewest.value_or(modules), modules);
    }
  }

  void on_access(const FileAccess& access) {
    constexpr std::uint64_t kLargeFile = 1U << 20U;
    if (access.time > end_ || (access.action != FileAction::kRead && access.action != FileAction::kMap)) return;
    const File& file = context_.catalog[access.file];
    if (file.type != FileType::kRegular || file.size < kLargeFile) return;
    if (access.action == FileAction::kRead) {
      rows_.back().read_bytes += access.bytes;
    } else {
      const std::uint64_t added = std::min(access.bytes, file.size - mapped_[access.file]);
      mapped_[access.file] += added;
      rows_.back().mapped_bytes += added;
    }
    add(kReading, access.time - access.duration.value_or(0), access.time);
  }

  void count_copy(Nanos time, CopyDirection direction, std::uint64_t bytes) {
    if (time <= end_ && direction == CopyDirection::kHostToDevice) rows_.back().uploaded_bytes += bytes;
  }

  void add(Part part, Nanos start, Nanos end) {
    for (derive::BusyTime& time : std::span(rows_.back().up_to).subspan(part))
      time.add(std::clamp(process_->start, start, end), end);
  }

  Context context_;
  derive::LoadingTime loading_;
  const Process* process_ = nullptr;
  Nanos end_ = kNever;  // of the current process's start-up, if it has a row
  Nanos first_step_end_ = kNever;
  HashMap<FileId, std::uint64_t> mapped_;
  std::vector<Startup> rows_;
};

}  // namespace

std::unique_ptr<Analysis> make_startup(const Context& context) { return std::make_unique<StartupAnalysis>(context); }

}  // namespace layertrace::analysis
