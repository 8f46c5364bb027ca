// Sums CPU samples by layer and stack, and says what they leave out.

#include <fmt/format.h>

#include "analyzer/analysis/cpu_attribution.h"
#include "analyzer/analysis/cpu_profile.h"

namespace layertrace::analysis {
namespace {

/// Of one process.
struct Row {
  const Process* process = nullptr;
  std::optional<CpuSamplingWanted> wanted;
  std::optional<CpuSamplingState> state;
  CpuTime time;
  std::uint64_t lost = 0;
  std::optional<Nanos> used;
};

class CpuAnalysis final : public Analysis {
 public:
  explicit CpuAnalysis(const Context& context) : context_(context) {
    context.bus.on<CpuSamplingWanted>([this](const CpuSamplingWanted& event) { current_.wanted = event; });
    context.bus.on(this, &CpuAnalysis::on_state);
    context.bus.on(this, &CpuAnalysis::on_sample);
    context.bus.on<derive::LayerPath>([this](const derive::LayerPath& layer) { profile_.layers.push_back(layer); });
    context.bus.on<ProcessEnded>([this](const ProcessEnded& event) {
      current_.process = &event.process;
      if (context_.window.from > event.process.start || event.process.stretch.is_late()) current_.used.reset();
      if (current_.wanted || current_.state) rows_.push_back(current_);
      current_ = {};
    });
  }

  void finish(Output& output) override {
    add_cpu_tables(profile_, context_, output);
    const auto if_sampled = [](auto value) {
      return [value](const Row& row) { return row.state ? Cell(value(row, *row.state)) : Cell(); };
    };
    using State = CpuSamplingState;
    output.tables.push_back(make_table<Row>(
        "cpu_sampling", "Each process whose CPU time was to be sampled. Figures are null if it was not.", rows_,
        {{"process", Unit::kText, "Its name and pid.", [](const Row& row) { return row.process->label(); }},
         {"period_ns", Unit::kNanos, "The CPU time of a thread between its samples.",
          if_sampled([](const Row& /*row*/, const State& state) { return state.period; })},
         {"with_kernel", Unit::kFlag, "Whether time in the kernel was sampled too.",
          if_sampled([](const Row& /*row*/, const State& state) { return state.with_kernel; })},
         {"samples", Unit::kCount, "Those recorded.",
          if_sampled([](const Row& row, const State& /*state*/) { return row.time.samples; })},
         {"lost_samples", Unit::kCount, "Those for which the kernel had no room.",
          if_sampled([](const Row& row, const State& /*state*/) { return row.lost; })},
         {"sampled_ns", Unit::kNanos, "samples times period_ns.",
          if_sampled([](const Row& row, const State& /*state*/) { return row.time.total; })},
         {"used_ns", Unit::kNanos,
          "Its CPU time meanwhile, by the kernel's count. Null in a window, or if it was killed.",
          [](const Row& row) { return row.used; }}}));
    for (const Row& row : rows_) diagnose(row, output.diagnostics);
  }

 private:
  void on_state(const CpuSamplingState& state) {
    current_.state = state;
    current_.used = state.used;
    current_.lost += context_.covers(state.time) ? state.newly_lost : 0;
    profile_.with_kernel &= state.with_kernel;
  }

  void on_sample(const CpuSample& sample) {
    if (!current_.state || !context_.covers(sample.time)) return;
    const CpuAttribution::Layer layer = attribution_.of(sample);
    const Nanos period = current_.state->period;
    const CpuTime time{1, period, layer.is_inferred ? period : 0};
    profile_.times[{layer.node, sample.stack, sample.place}] += time;
    current_.time += time;
  }

  static void diagnose(const Row& row, Diagnostics& diagnostics) {
    const std::string label = row.process->label();
    if (!row.state) {
      const bool is_told = row.wanted && !row.wanted->refusal.empty();
      if (!is_told && row.process->ending == Process::Ending::kExec) return;
      return diagnostics.add(Severity::kWarning, "cpu_not_sampled",
                             fmt::format("CPU time of {} was not sampled: {}.", label,
                                         is_told ? row.wanted->refusal : "it was not made by a plain fork"));
    }
    if (row.lost != 0) {
      diagnostics.add(
          Severity::kWarning, "cpu_samples_lost",
          fmt::format("{} of {} CPU samples of {} were lost, so its times are too low. Lower --cpu-rate, or "
                      "raise `ulimit -l`.",
                      row.lost, row.lost + row.time.samples, label));
    }
    if (row.state->earlier_threads != 0) {
      diagnostics.add(Severity::kWarning, "cpu_threads_not_sampled",
                      fmt::format("Threads of {} that began before the shim did were not sampled: {}.", label,
                                  row.state->earlier_threads));
    }
    if (!row.state->with_kernel) {
      diagnostics.add(Severity::kInfo, "cpu_user_only",
                      "CPU samples leave out time in the kernel. For that, run `sysctl kernel.perf_event_paranoid=1`.");
    }
  }

  Context context_;
  CpuAttribution attribution_{context_};
  CpuProfile profile_;
  Row current_;
  std::vector<Row> rows_;
};

}  // namespace

std::unique_ptr<Analysis> make_cpu(const Context& context) { return std::make_unique<CpuAnalysis>(context); }

}  // namespace layertrace::analysis
