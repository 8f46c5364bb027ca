#include <algorithm>
#include <deque>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/distribution.h"
#include "analyzer/derive/gpu_facts.h"
#include "analyzer/derive/interval_union.h"

namespace layertrace::analysis {
namespace {

/// What a process's steps of one name have in common.
struct Series {
  std::string name;
  std::optional<float> confidence;
  const char* source;
  const Process* process;
};

struct Work {
  std::uint64_t kernels = 0;
  Nanos kernel_time = 0;
  derive::IntervalUnion busy;
  std::optional<Nanos> first;
  Nanos last = 0;
};

/// There may be millions.
struct Row {
  Work work() const { return own_work ? *own_work : Work(); }

  std::size_t index;
  derive::Step step;  // an inferred one's times are extended when its process ends
  const Series* series;
  Nanos paused = 0;
  std::unique_ptr<Work> own_work{};
};

struct PhaseRow {
  std::string name;
  std::uint64_t steps = 0;
  Nanos total = 0;
  std::optional<Nanos> kernel_time;
  derive::Distribution durations;
  std::optional<std::uint64_t> tokens;
  Nanos time_with_tokens = 0;
};

class StepAnalysis final : public Analysis {
 public:
  explicit StepAnalysis(const Context& context) : context_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on<derive::Steps>([this](const derive::Steps& steps) {
      first_of_process_ = rows_.size();
      before_window_.earlier = steps.earlier;
      last_ends_.clear();
      const bool are_passes = !steps.pass_names.empty();
      const char* source = are_passes ? "engine" : steps.confidence ? "inferred" : "annotation";
      const std::size_t first_series = series_.size();
      for (const std::string& name : are_passes ? steps.pass_names : std::vector{steps.name})
        series_.push_back({name, steps.confidence, source, process_});
      for (const derive::Step& step : steps.list)
        rows_.push_back(
            {rows_.size() - first_of_process_, step, &series_[first_series + (are_passes ? step.pass : 0)]});
    });
    context.bus.on(this, &StepAnalysis::on_work);
    context.bus.on(this, &StepAnalysis::on_range);
    context.bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) { extend_inferred_steps(); });
  }

  void finish(Output& output) override {
    output.tables.push_back(steps());
    output.tables.push_back(phases());
    rows_ = std::vector<Row>();
  }

 private:
  void on_range(const derive::RangeClosed& range) {
    if (range.paused() == 0) return;
    const auto own = std::span(rows_).subspan(first_of_process_);
    for (Row& row : std::ranges::equal_range(own, range.start, {}, [](const Row& one) { return one.step.start; })) {
      if (row.step.end == range.end) row.paused = range.paused();
    }
  }

  void on_work(const derive::PlacedWork& placed) {
    const GpuWork& work = placed.work;
    if (!placed.step) {
      if (!placed.launch) return;
      if (const auto index = before_window_.find_earlier(placed.launch->time, placed.launch->thread)) {
        Nanos& last_end = last_ends_[before_window_.earlier[*index].thread];
        last_end = std::max(last_end, work.time + work.duration.value_or(0));
      }
      return;
    }
    Row& row = rows_[first_of_process_ + *placed.step];
    if (!row.own_work) row.own_work = std::make_unique<Work>();
    Work& own = *row.own_work;
    own.kernels += work.kind == WorkKind::kKernel ? 1 : 0;
    if (!work.duration) return;
    own.kernel_time += work.kind == WorkKind::kKernel ? *work.duration : 0;
    own.busy.add(work.time, work.time + *work.duration);
    own.first = own.first.value_or(work.time);
    own.last = std::max(own.last, work.time + *work.duration);
  }

  /// No range says when one ends, so it lasts until its work is done. Time that it spends queued behind the step
  /// before is that one's.
  void extend_inferred_steps() {
    for (Row& row : std::span(rows_).subspan(first_of_process_)) {
      const Work work = row.work();
      if (!row.series->confidence || !work.first) continue;
      Nanos& last_end = last_ends_[row.step.thread];
      row.step.start = std::max(row.step.start, std::min(last_end, *work.first));
      last_end = row.step.end = std::max(row.step.end, work.last);
    }
  }

  Table steps() const {
    const auto of_gpu = [](auto value) {
      return [value](const Row& row) {
        return null_unless(row.series->process->recorded.gpu, std::invoke(value, row.work()));
      };
    };
    return make_table<Row>(
        "steps", "Each request, token or pass: an outermost range that repeats, an engine's pass, or else inferred.",
        rows_,
        {{"index", Unit::kId, "Its place among its process's steps, from 0.", &Row::index},
         {"name", Unit::kText, "The name of the range or the model, or step.",
          [](const Row& row) { return row.series->name; }},
         {"pid", Unit::kId, "Its process.", [](const Row& row) { return row.series->process->pid; }},
         {"start_ns", Unit::kNanos, "Since the capture began.", [](const Row& row) { return row.step.start; }},
         {"duration_ns", Unit::kNanos, "Host time. An inferred step lasts until its GPU work is done.",
          [](const Row& row) { return row.step.duration(); }},
         {"partial", Unit::kFlag, "Whether the capture or the window cuts it off.",
          [](const Row& row) { return row.step.partial; }},
         {"source", Unit::kText, "annotation, engine or inferred.", [](const Row& row) { return row.series->source; }},
         {"confidence", Unit::kShare, "A score for an inferred one, from 0 to 1; not a probability.",
          [](const Row& row) { return row.series->confidence ? rounded(*row.series->confidence) : Cell(); }},
         {"phase", Unit::kText,
          "warm-up, prefill, decode or steady. Inferred, unless tokens tells; null if nothing does.",
          [](const Row& row) { return null_if_empty(derive::kPhaseNames[index_of(row.step.phase)]); }},
         {"kernels", Unit::kCount, "Kernels launched in it.", of_gpu(&Work::kernels)},
         {"kernel_ns", Unit::kNanos, "The sum of their durations.", of_gpu(&Work::kernel_time)},
         {"gpu_ns", Unit::kNanos, "The union of its GPU work.",
          of_gpu([](const Work& work) { return work.busy.total(); })},
         {"tokens", Unit::kCount, "New tokens, of all its sequences, if an engine counted them.",
          [](const Row& row) { return row.step.tokens; }},
         {"stall_ns", Unit::kNanos,
          "The recorder's pauses in it, which layers' times leave out. Null if it is inferred.",
          [](const Row& row) {
            return null_unless(!row.series->confidence && !row.series->process->imported, row.paused);
          }},
         {"rank", Unit::kId, "Its process's, in a distributed job.",
          [](const Row& row) { return row.series->process->rank; }},
         {"host", Unit::kText, "Its process's machine.",
          [](const Row& row) { return null_if_empty(row.series->process->host); }}});
  }

  Table phases() const {
    std::vector<PhaseRow> rows(derive::kPhaseNames.size());
    PhaseRow& load = rows.front();
    for (const Row& row : rows_) {
      if (row.index == 0 && !row.series->process->imported && !row.series->process->stretch.is_late() &&
          context_.window.from == 0) {
        load.name = "load";
        load.total = std::max(load.total, row.step.start - row.series->process->start);
      }
      if (row.step.partial || row.step.phase == derive::Phase::kUnknown) continue;
      PhaseRow& phase = rows[index_of(row.step.phase)];
      phase.name = derive::kPhaseNames[index_of(row.step.phase)];
      ++phase.steps;
      phase.total += row.step.duration();
      phase.durations.add(row.step.duration());
      if (row.step.tokens) {
        phase.tokens = phase.tokens.value_or(0) + *row.step.tokens;
        phase.time_with_tokens += std::max(row.step.end, row.work().last) - row.step.start;
      }
      if (row.series->process->recorded.gpu) phase.kernel_time = phase.kernel_time.value_or(0) + row.work().kernel_time;
    }
    std::erase_if(rows, [](const PhaseRow& row) { return row.name.empty(); });
    return make_table<PhaseRow>(
        "phases", "Each phase of the run.", rows,
        {{"phase", Unit::kText, "As in steps, or load: from a process's start to its first step.", &PhaseRow::name},
         {"steps", Unit::kCount, "Whole steps in it.", &PhaseRow::steps},
         {"total_ns", Unit::kNanos, "Their durations. For load, the longest of any process.", &PhaseRow::total},
         {"p50_ns", Unit::kNanos, "The median step.", [](const PhaseRow& row) { return row.durations.percentile(50); }},
         {"kernel_ns", Unit::kNanos, "The sum of their kernels' durations.", &PhaseRow::kernel_time},
         {"tokens", Unit::kCount, "Their new tokens, if an engine counted them.", &PhaseRow::tokens},
         {"tokens_per_s", Unit::kCount, "Those over the time until each step and its GPU work were done.",
          [](const PhaseRow& row) {
            return ratio(static_cast<double>(row.tokens.value_or(0)) * 1e9, row.time_with_tokens);
          }}});
  }

  Context context_;
  const Process* process_ = nullptr;
  std::deque<Series> series_;
  std::vector<Row> rows_;
  std::size_t first_of_process_ = 0;
  derive::Steps before_window_;
  std::map<std::optional<ThreadId>, Nanos> last_ends_;
};

}  // namespace

std::unique_ptr<Analysis> make_steps(const Context& context) { return std::make_unique<StepAnalysis>(context); }

}  // namespace layertrace::analysis
