// Where each step's time goes.

#include <algorithm>
#include <utility>

#include "analyzer/analysis/step_activities.h"
#include "analyzer/analysis/step_sequence.h"

namespace layertrace::analysis {
namespace {

using TimedStep = StepClock::TimedStep;

/// What is known of the current process.
struct State {
  const Process* process = nullptr;
  const derive::Steps* steps = &derive::kNoSteps;
  bool is_whole_run = false;  // it has no steps, so its one row is all of its work
  StepClock clock;
  std::vector<Feeding> feeding;  // by step
  std::size_t next_step = 0;     // the first that has not begun
  std::optional<Nanos> busy_until;
  HashMap<ThreadId, Nanos> tool_work;  // when it began
  Activities seen = 0;
  std::uint64_t timed_work = 0;
  std::uint64_t missing_work = 0;
};

/// A trace may hold the GPU's work alone. Nothing then tells a late launch from a stall.
bool lacks_calls(const Process& process) {
  return process.imported && process.recorded.gpu && !process.recorded.cuda_runtime;
}

/// Up to when an idle GPU waited for the host to launch this work.
Nanos queued_since_of(const derive::PlacedWork& placed, Nanos idle_since) {
  // An idle GPU starts work within a few microseconds. After this long, something else holds it.
  constexpr Nanos kLongestLatency = 100'000;
  if (!placed.launch) return idle_since;
  const Nanos launched = placed.launch->time + placed.launch_duration.value_or(0);
  if (launched <= idle_since) return idle_since;
  return placed.work.time - launched > kLongestLatency && placed.launch_duration ? launched : placed.work.time;
}

class StepTimeAnalysis final : public Analysis {
 public:
  explicit StepTimeAnalysis(const Context& context) : context_(context), names_(context) {
    EventBus& bus = context.bus;
    bus.on<ProcessBegan>([this](const ProcessBegan& event) { state_ = {&event.process}; });
    bus.on(this, &StepTimeAnalysis::on_steps);
    bus.on(this, &StepTimeAnalysis::on_range_begin);
    bus.on(this, &StepTimeAnalysis::on_range);
    bus.on<LibraryBegin>([this](const LibraryBegin& call) { note_launcher(call.thread); });
    bus.on<KernelLaunch>([this](const KernelLaunch& launch) {
      note_launcher(launch.thread);
      state_.missing_work += launch.failed ? 0 : 1;
    });
    bus.on<ApiCall>([this](const ApiCall& call) {
      add({call.time - call.duration, call.time, names_.of_call(call.function), call.thread, call.function});
    });
    bus.on<FileAccess>([this](const FileAccess& access) {
      if (state_.feeding.empty() || !access.duration || access.thread == ThreadId{}) return;
      add({access.time - *access.duration, access.time, names_.of_access(access), access.thread});
    });
    bus.on<CudaOverhead>([this](const CudaOverhead& overhead) {
      add({overhead.time, overhead.time + overhead.duration, ActivityNames::of_overhead(overhead.cause)});
    });
    bus.on<RecorderStall>([this](const RecorderStall& stall) {
      add({stall.time, stall.time + stall.duration, Activity::kRecorder, stall.thread});
    });
    bus.on(this, &StepTimeAnalysis::on_tool_work);
    bus.on<GpuWork>([this](const GpuWork& work) { state_.clock.expect_work(work.time); });
    bus.on<derive::PlacedWork>([this](const derive::PlacedWork& placed) {
      on_work(placed);
      state_.clock.settle_work();
    });
    bus.on<derive::SubmissionsUnanswered>(
        [this](const derive::SubmissionsUnanswered& lost) { state_.missing_work += lost.count; });
    bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) { end_process(); });
  }

  void finish(Output& output) override { add_step_tables(std::exchange(rows_, {}), output.tables); }

 private:
  void on_steps(const derive::Steps& steps) {
    const Process& process = *state_.process;
    state_.steps = &steps;
    state_.is_whole_run = steps.list.empty();
    for (const derive::Step& step : steps.list) add_step(step);
    if (state_.is_whole_run) state_.steps = &derive::kNoSteps;
    for (const derive::Step& step : state_.steps->earlier) add_step(step);
    // A capture of a program with neither steps nor kernels may be all start-up. A trace was chosen by its maker.
    if (state_.is_whole_run && process.imported && !process.recorded.gpu)
      add_step({context_.window.start_of(process), context_.window.end_of(process), false});
  }

  void add_step(const derive::Step& step) {
    state_.clock.add_step(step);
    state_.feeding.emplace_back();
  }

  void add(const StepClock::Interval& interval) {
    if (interval.activity == Activity::kHost || (state_.feeding.empty() && !state_.process->recorded.gpu)) return;
    state_.seen |= any_of(interval.activity);
    state_.clock.add_host(interval);
  }

  void note_launcher(ThreadId thread) {
    if (state_.steps->confidence && !state_.process->recorded.gpu) state_.clock.add_driver(thread);
  }

  void on_range_begin(const RangeBegin& range) {
    const std::vector<derive::Step>& list = state_.steps->list;
    std::size_t& next = state_.next_step;
    while (next < list.size() && list[next].start < range.time) ++next;
    if (next < list.size() && list[next].start == range.time && !state_.steps->confidence)
      state_.clock.add_driver(range.thread);
  }

  void on_range(const derive::RangeClosed& range) {
    const Activity activity = names_.of_range(range.node);
    if (activity == Activity::kHost || !range.thread || !range.timed) return;
    // One that holds a step is the work itself, whatever it is called.
    const auto step = std::ranges::lower_bound(state_.steps->list, range.start, {}, &derive::Step::start);
    const bool holds_step = step != state_.steps->list.end() && step->end <= range.end &&
                            step->thread.value_or(*range.thread) == *range.thread;
    if (!holds_step) add({range.start, range.end, activity, *range.thread});
  }

  void on_tool_work(const ToolWork& work) {
    if (work.begins) {
      state_.tool_work[work.thread] = work.time;
    } else if (const auto began = state_.tool_work.find(work.thread); began != state_.tool_work.end()) {
      add({began->second, work.time, Activity::kRecorder, work.thread});
      state_.tool_work.erase(work.thread);
    }
  }

  void on_work(const derive::PlacedWork& placed) {
    const GpuWork& work = placed.work;
    ++(work.duration ? state_.timed_work : state_.missing_work);
    if (!work.duration) return;
    const Nanos launched = placed.launch ? placed.launch->time : work.time;
    StepClock::Interval interval{work.time, work.time + *work.duration, ActivityNames::of_work(placed)};
    if (placed.launch) interval.thread = placed.launch->thread;
    if (placed.step) {
      interval.step = static_cast<std::uint32_t>(*placed.step);
    } else if (const auto earlier = state_.steps->find_earlier(launched, interval.thread); earlier && placed.launch) {
      interval.step = static_cast<std::uint32_t>(state_.steps->list.size() + *earlier);
    }
    if (state_.is_whole_run && state_.feeding.empty() && work.kind == WorkKind::kKernel && context_.covers(work.time)) {
      whole_run_start_ = std::max(std::min(launched, work.time), context_.window.from);
      add_step({whole_run_start_, whole_run_start_, false});
    }
    if (state_.is_whole_run && !state_.feeding.empty()) interval.step = 0;

    const Nanos idle_since = std::min(state_.busy_until.value_or(launched), work.time);
    const Nanos queued_since = lacks_calls(*state_.process) ? work.time : queued_since_of(placed, idle_since);
    interval.gap = queued_since - idle_since;
    if (queued_since < work.time) state_.clock.add_work({queued_since, work.time, Activity::kQueued});
    state_.busy_until = std::max(state_.busy_until.value_or(interval.end), interval.end);
    state_.clock.add_work(interval);
    if (placed.step || (state_.is_whole_run && interval.step == 0)) count_launch(interval, placed.launch.has_value());
  }

  void count_launch(const StepClock::Interval& work, bool has_launch) {
    Feeding& feeding = state_.feeding[work.step];
    const Nanos start = state_.is_whole_run ? whole_run_start_ : state_.steps->list[work.step].start;
    ++feeding.launches;
    feeding.last_end = std::max(feeding.last_end, work.end);
    feeding.late_launches += work.gap > 0 ? 1 : 0;
    feeding.longest_gap = std::max(feeding.longest_gap, std::min(work.gap, work.start - start));
    const bool is_unmarked = state_.is_whole_run || state_.steps->confidence;
    if (is_unmarked && has_launch && work.activity == Activity::kKernel) state_.clock.add_driver(work.thread);
  }

  StepSplit describe(const TimedStep& timed, std::size_t index) {
    const Process& process = *state_.process;
    const std::string& name = state_.steps->name_of(timed.step);
    StepSplit row{&process, index, *step_names_.insert(name).first, timed.step.phase, timed.step.partial};
    if (state_.is_whole_run) row = {&process, std::nullopt, "whole run"};
    if (!state_.is_whole_run && timed.end > context_.window.to) row.partial = true;
    const bool shows_gpu = process.recorded.gpu && timed.step.end <= process.gpu.stopped.value_or(timed.step.end);
    row.visible = state_.seen | any_of(Activity::kHost);
    if (shows_gpu) row.visible |= kGpuWork;
    if (shows_gpu && !lacks_calls(process)) row.visible |= any_of(Activity::kCall, Activity::kQueued);
    // A trace does not say whether its profiler looked for these.
    if (!process.imported) row.visible |= any_of(Activity::kRecorder) | (shows_gpu ? kCompiling : 0);
    if (process.recorded.files) row.visible |= any_of(Activity::kRead, Activity::kWrite);
    // Work that was lost would pass for idle time.
    row.misses_gpu_work = (!shows_gpu && (process.recorded.gpu || process.gpu.initialized)) ||
                          state_.missing_work * 100 > state_.timed_work || lacks_calls(process);
    row.feeding = state_.feeding[index];
    if (row.feeding.launches != 0)
      row.feeding.longest_gap = std::max(row.feeding.longest_gap, timed.end - row.feeding.last_end);
    row.needless_syncs = timed.needless_syncs;
    row.sync_cost = timed.sync_cost;
    row.sync_function = context_.catalog[timed.sync_function];
    return row;
  }

  void end_process() {
    std::deque<TimedStep> steps = state_.clock.finish();
    StepSequence sequence(rows_);
    const std::ptrdiff_t first = std::ssize(rows_);
    // Those from before the window were added last.
    const std::size_t own = steps.size() - state_.steps->earlier.size();
    for (std::size_t index = own; index < steps.size(); ++index) sequence.add({}, steps[index]);
    for (std::size_t index = 0; index < own; ++index, steps.pop_front())
      sequence.add(describe(steps.front(), index), steps.front());
    sequence.finish();
    rows_.erase(rows_.begin() + first, rows_.end() - static_cast<std::ptrdiff_t>(own));
    state_ = {};
  }

  Context context_;
  ActivityNames names_;
  State state_;
  Nanos whole_run_start_ = 0;
  std::set<std::string> step_names_;
  std::deque<StepSplit> rows_;
};

}  // namespace

std::unique_ptr<Analysis> make_step_times(const Context& context) {
  return std::make_unique<StepTimeAnalysis>(context);
}

}  // namespace layertrace::analysis
