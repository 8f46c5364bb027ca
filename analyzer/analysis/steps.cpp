#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/step_finder.h"

namespace layertrace::analysis {
namespace {

class StepAnalysis final : public Analysis {
 public:
  explicit StepAnalysis(const Context& context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on<derive::Steps>([this](const derive::Steps& steps) {
      for (std::size_t index = 0; index < steps.list.size(); ++index)
        rows_.push_back({index, steps.list[index], steps.name, process_->pid});
    });
  }

  void finish(Output& output) override {
    output.tables.push_back(make_table<Row>(
        "steps", "Each request, token or pass: the calls of the outermost range that repeats.", rows_,
        {{"index", Unit::kId, "Its place among its process's steps, from 0.", &Row::index},
         {"name", Unit::kText, "The range's name.", &Row::name},
         {"pid", Unit::kId, "Its process.", &Row::pid},
         {"start_ns", Unit::kNanos, "Since the capture began.", [](const Row& row) { return row.step.start; }},
         {"duration_ns", Unit::kNanos, "Host time.", [](const Row& row) { return row.step.end - row.step.start; }},
         {"partial", Unit::kFlag, "Whether the capture or the window ends inside it.",
          [](const Row& row) { return row.step.partial; }}}));
  }

 private:
  struct Row {
    std::size_t index;
    derive::Step step;
    std::string name;
    std::optional<std::int64_t> pid;
  };

  const Process* process_ = nullptr;
  std::vector<Row> rows_;
};

}  // namespace

std::unique_ptr<Analysis> make_steps(const Context& context) { return std::make_unique<StepAnalysis>(context); }

}  // namespace layertrace::analysis
