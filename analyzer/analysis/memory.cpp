// Each space of memory. It alone listens to every block, and passes each on to the parts that have tables of their own.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/analysis/memory_residency.h"
#include "analyzer/analysis/memory_sites.h"
#include "analyzer/analysis/memory_steps.h"
#include "analyzer/analysis/memory_timeline.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::analysis {
namespace {

using How = derive::BlockReleased::How;

constexpr Nanos kShortLife = 10'000'000;

/// What a space holds in the current process.
struct Level {
  /// Call before each change.
  void pass_time(Nanos time) {
    if (time <= since) return;
    byte_nanos += static_cast<double>(bytes) * static_cast<double>(time - since);
    since = time;
  }

  Nanos since = 0;
  std::uint64_t bytes = 0;
  double byte_nanos = 0;
  Nanos last_release = -1;
  std::uint64_t last_released = 0;
};

struct Usage {
  Space space{};
  bool recorded = true;
  std::uint64_t allocations = 0;
  std::uint64_t failures = 0;
  std::uint64_t frees = 0;
  std::uint64_t unmatched_frees = 0;
  std::uint64_t allocated = 0;
  std::uint64_t short_lived = 0;
  std::uint64_t short_lived_bytes = 0;
  std::uint64_t peak = 0;
  MemoryPlace peak_place;
  std::optional<std::uint64_t> mean;  // in the process of the peak
  std::uint64_t live_at_ends = 0;
  std::optional<std::uint64_t> sample_bytes;  // the longest of any process
  Level live;
};

class MemoryAnalysis final : public Analysis {
 public:
  explicit MemoryAnalysis(const Context& context) : context_(context) {
    for (std::size_t index = 0; index < usage_.size(); ++index) usage_[index].space = static_cast<Space>(index);
    context.bus.on<derive::BlockAllocated>([this](const auto& block) { on_allocated(block); });
    context.bus.on<derive::BlockReleased>([this](const auto& block) { on_released(block); });
    context.bus.on(this, &MemoryAnalysis::on_unmatched);
    context.bus.on(this, &MemoryAnalysis::on_process_end);
    context.bus.on(this, &MemoryAnalysis::on_process_begin);
    context.bus.on<GpuTracingStopped>([this](const GpuTracingStopped& /*event*/) { gpu_tracing_stopped_ = true; });
    context.bus.on<FailedAllocation>(
        [this](const FailedAllocation& event) { usage(event.space).failures += context_.covers(event.time) ? 1 : 0; });
  }

  void finish(Output& output) override {
    usage(Space::kHost).recorded = output.recorded(&Recorded::heap) || output.recorded(&Recorded::host_tensors);
    usage(Space::kMapped).recorded = output.recorded(&Recorded::mappings);
    const bool follows_cuda = std::ranges::any_of(
        output.processes, [](const Process* process) { return process->recorded.gpu && !process->imported; });
    std::vector<Usage> rows;
    for (const Usage& row : usage_) {
      // Without CUPTI, a space that was never seen used may have been used unseen.
      const bool is_watched = row.space <= Space::kMapped || (is_cuda(row.space) && follows_cuda);
      if (is_watched || row.allocations != 0 || row.peak != 0 ||
          (row.space == Space::kTensor && row.unmatched_frees != 0))
        rows.push_back(row);
    }
    output.tables.push_back(table(rows, output));
    MemorySites::Totals totals = sites_.take();
    context_.bus.publish(totals);  // an export wants every site, not only the leaders
    add_site_tables(std::move(totals), context_, places_, steps_.count(), output);
    output.tables.push_back(steps_.table());
    output.tables.push_back(timeline_.table());
    output.tables.push_back(residency_.table());

    if (output.recorded(&Recorded::host_tensors)) {
      output.diagnostics.add(Severity::kInfo, "only_host_tensors",
                             "The heap: of host memory, an imported trace has only its tensors.");
    }
    if (const std::optional<std::uint64_t> interval = usage(Space::kHost).sample_bytes) {
      output.diagnostics.add(Severity::kInfo, "heap_sampled",
                             fmt::format("Most small blocks of the heap, which was sampled about once in {}. Its sizes "
                                         "and counts are estimates, its peaks err high, and a leak of under {} may be "
                                         "missed, or a larger one where much is also freed.",
                                         humanize(static_cast<double>(*interval), Unit::kBytes),
                                         humanize(static_cast<double>(*interval) * 40, Unit::kBytes)));
    }
    if (unexplained_ != 0) {
      output.diagnostics.add(Severity::kWarning, "unmatched_blocks",
                             fmt::format("{} heap calls have no recorded partner, so the leaks may be wrong. A library "
                                         "loaded with RTLD_DEEPBIND, or lost events, can cause this.",
                                         unexplained_));
    }
  }

 private:
  Usage& usage(Space space) { return usage_[index_of(space)]; }

  Table table(const std::vector<Usage>& rows, const Output& output) const {
    const auto has_failures = [&](const Usage& row) {
      return row.space == Space::kHost ? output.recorded(&Recorded::heap) : row.space == Space::kMapped && row.recorded;
    };
    const auto figure = [](std::uint64_t Usage::*member) {
      return [member](const Usage& row) { return null_unless(row.recorded, row.*member); };
    };
    const auto per_step = [this](std::uint64_t MemorySteps::Use::*member) {
      return [this, member](const Usage& row) {
        // A step that allocates little has no sample, more often than not.
        return null_unless(row.recorded,
                           row.sample_bytes ? steps_.mean(row.space, member) : steps_.median(row.space, member));
      };
    };
    return make_table<Usage>(
        "memory", "Each space of memory. Sizes are those asked for; mapped is address space, touched or not.", rows,
        {{"space", Unit::kText,
          "host (malloc and new), mapped (mmap), device, pinned, managed, or tensor (PyTorch's, on any device).",
          [](const Usage& row) { return kSpaceNames[index_of(row.space)]; }},
         {"allocations", Unit::kCount, "Blocks allocated. A realloc is one allocation and one free.",
          figure(&Usage::allocations)},
         {"frees", Unit::kCount, "Those blocks that were freed.", figure(&Usage::frees)},
         {"failed_allocations", Unit::kCount,
          "Calls of malloc, mmap and their like that failed. For CUDA, see api_calls.",
          [&](const Usage& row) { return null_unless(has_failures(row), row.failures); }},
         {"unmatched_frees", Unit::kCount,
          "Frees of blocks that were not seen allocated, such as inherited ones, and those older than the recording.",
          figure(&Usage::unmatched_frees)},
         {"allocated_bytes", Unit::kBytes, "All allocations together.", figure(&Usage::allocated)},
         {"peak_bytes", Unit::kBytes, "The most that any one process held, less what it inherited.",
          figure(&Usage::peak)},
         {"peak_ns", Unit::kNanos, "When, since the capture began.",
          [](const Usage& row) { return null_unless(row.peak != 0, row.peak_place.time); }},
         {"live_bytes", Unit::kBytes, "What the processes held when they ended.",
          [&](const Usage& row) {
            return null_unless(row.recorded && !(gpu_tracing_stopped_ && is_cuda(row.space)), row.live_at_ends);
          }},
         {"peak_pid", Unit::kId, "The process that had the peak.",
          [](const Usage& row) { return row.peak == 0 ? Cell() : Cell(row.peak_place.process->pid); }},
         {"peak_step", Unit::kId, "The index of the step that reached it.",
          [](const Usage& row) { return row.peak_place.step; }},
         {"peak_layer", Unit::kText, "The path of the innermost layer on the thread that did.",
          [&](const Usage& row) { return places_.path_of(row.peak_place.layer); }},
         {"mean_bytes", Unit::kBytes, "What that process held, on average over its time.", &Usage::mean},
         {"efficiency", Unit::kShare, "mean_bytes over peak_bytes: how well it would use memory sized for its peak.",
          [](const Usage& row) { return row.mean ? ratio(*row.mean, row.peak) : Cell(); }},
         {"idle_bytes", Unit::kBytes, "Their difference: how much of that memory would stand idle.",
          [](const Usage& row) { return row.mean ? Cell(row.peak - *row.mean) : Cell(); }},
         {"short_lived", Unit::kCount, "Blocks freed in the step that allocated them, or within 10 ms.",
          figure(&Usage::short_lived)},
         {"short_lived_bytes", Unit::kBytes, "Their sizes.", figure(&Usage::short_lived_bytes)},
         {"allocations_per_step", Unit::kCount,
          "The median of whole steps, or their mean if sampled. Null if there are none.",
          per_step(&MemorySteps::Use::allocations)},
         {"allocated_bytes_per_step", Unit::kBytes, "The same for their sizes.",
          per_step(&MemorySteps::Use::allocated)},
         {"sample_bytes", Unit::kBytes,
          "If it was sampled, at what interval. All figures of its blocks are then estimates.", &Usage::sample_bytes}});
  }

  void raise_peak(Usage& space, const MemoryPlace& place) {
    space.peak = space.live.bytes;
    space.peak_place = place;
    sites_.mark_peak(space.space);
  }

  /// Whether the time is in the window. That may open at a peak, which is noted before anything changes.
  bool enter_window(Nanos time) {
    if (!context_.covers(time)) return false;
    if (!is_in_window_) [[unlikely]] {
      open_window();
    }
    return true;
  }

  [[gnu::noinline]] void open_window() {
    is_in_window_ = true;
    for (Usage& space : usage_) {
      const std::uint64_t live = space.live.bytes;
      if (live > space.peak) raise_peak(space, {&places_.process(), context_.window.from});
      if (live != 0) timeline_.change(space.space, context_.window.from, live, live, 0);
    }
  }

  [[gnu::flatten]] void on_allocated(const derive::BlockAllocated& block) {
    const bool counts = enter_window(block.time);
    const derive::Step* step = places_.step_at(block.time, block.thread);
    sites_.allocate(block, step);
    Usage& space = usage(block.space);
    space.live.pass_time(block.time);
    const std::uint64_t live = space.live.bytes += block.size;
    if (!counts) return;
    space.allocations += block.count;
    space.allocated += block.size;
    timeline_.change(block.space, block.time, live - block.size, live, block.count);
    if (step != nullptr) steps_.allocate(block, places_.number_of(*step), live);
    if (live > space.peak) raise_peak(space, places_.place(block.time, block.thread, step));
  }

  [[gnu::flatten]] void on_released(const derive::BlockReleased& block) {
    const bool counts = enter_window(block.time) && block.how != How::kLostFromSight;
    const derive::Step* step = places_.step_at(block.time, block.thread);
    const bool is_short_lived =
        block.how == How::kFreed && context_.covers(block.born) &&
        (block.time - block.born <= kShortLife || (step != nullptr && block.born >= step->start));
    sites_.release(block, is_short_lived, step != nullptr);
    Usage& space = usage(block.space);
    space.live.pass_time(block.time);
    const std::uint64_t live = space.live.bytes -= block.size;
    space.live.last_release = block.time;
    space.live.last_released = block.size;
    if (!counts) return;
    space.frees += block.how == How::kFreed ? block.count : 0;
    space.short_lived += is_short_lived ? block.count : 0;
    space.short_lived_bytes += is_short_lived ? block.size : 0;
    unexplained_ += block.how == How::kUnseen && !is_imported_ ? 1 : 0;
    timeline_.change(block.space, block.time, live + block.size, live, 0);
    if (step != nullptr) steps_.release(block, places_.number_of(*step), live + block.size);
  }

  /// A free is recorded before it is made, so the sample that it sets off still holds its block.
  std::uint64_t live_when_sampled(Space space, Nanos time) {
    const Level& live = usage(space).live;
    return live.bytes + (live.last_release == time ? live.last_released : 0);
  }

  void on_unmatched(const derive::UnmatchedRelease& release) {
    if (!context_.covers(release.time)) return;
    ++usage(release.space).unmatched_frees;
    if (release.space == Space::kHost && ++unmatched_ > expected_unmatched_) ++unexplained_;
  }

  /// A forked child frees what it inherited, and a shell frees the few blocks that each vfork child allocated unseen.
  /// An imported trace, and a recording that was delayed or paused, begin in the middle of a run.
  void on_process_begin(const ProcessBegan& event) {
    constexpr std::uint64_t kBlocksOfAVforkChild = 16;
    unmatched_ = 0;
    is_in_window_ = false;
    for (Usage& space : usage_) space.live = {context_.window.start_of(event.process)};
    is_imported_ = event.process.imported;
    std::optional<std::uint64_t>& sample_bytes = usage(Space::kHost).sample_bytes;
    if (event.process.heap_sample_bytes > sample_bytes.value_or(0)) sample_bytes = event.process.heap_sample_bytes;
    expected_unmatched_ =
        event.process.has_unseen_past() ? ~std::uint64_t{0} : event.process.programs_started * kBlocksOfAVforkChild;
  }

  void on_process_end(const ProcessEnded& event) {
    enter_window(context_.window.from);
    for (Usage& space : usage_) {
      if (event.process.stretch.is_last) space.live_at_ends += space.live.bytes;
      if (space.peak_place.process != &event.process) continue;
      space.live.pass_time(context_.window.end_of(event.process));
      const Nanos duration = space.live.since - context_.window.start_of(event.process);
      space.mean.reset();
      if (duration <= 0 || (is_cuda(space.space) && event.process.gpu.stopped)) continue;
      const double mean = std::min(std::round(space.live.byte_nanos / static_cast<double>(duration)), 9e18);
      space.mean = std::min(static_cast<std::uint64_t>(mean), space.peak);
    }
    sites_.end_process();
    steps_.end_process();
  }

  Context context_;
  MemoryPlaces places_{context_};
  MemorySites sites_{context_, places_};
  MemorySteps steps_{places_};
  MemoryTimeline timeline_{context_};
  MemoryResidency residency_{context_, [this](Space space, Nanos time) { return live_when_sampled(space, time); }};
  bool is_in_window_ = false;
  std::uint64_t unmatched_ = 0;  // in the current process
  std::uint64_t expected_unmatched_ = 0;
  bool is_imported_ = false;
  std::array<Usage, kSpaceNames.size()> usage_;
  std::uint64_t unexplained_ = 0;
  bool gpu_tracing_stopped_ = false;
};

}  // namespace

std::unique_ptr<Analysis> make_memory(const Context& context) { return std::make_unique<MemoryAnalysis>(context); }

}  // namespace layertrace::analysis
