#include "analyzer/export/partial_report.h"

#include "analyzer/analysis/essentials.h"
#include "analyzer/report/frames.h"
#include "analyzer/report/overview.h"

namespace layertrace::exports {

Cell stack_cell(const Input& input, StackId id, bool is_of_cuda) {
  return null_unless(id != StackId{}, Stack([&input, id, is_of_cuda] {
                       const auto read = is_of_cuda ? report::frames_of_cuda_call : report::frames_of;
                       return read(id, input.source.catalog(), input.symbolizer);
                     }));
}

Tables build_partial_report(const Input& input, const Progress& progress, const std::vector<AnalysisMaker*>& makers,
                            const report::Guest& guest) {
  std::vector<std::unique_ptr<analysis::Analysis>> analyses;
  std::vector<const Process*> processes;
  Tables tables;
  const auto arrive = [&](const analysis::Context& context) {
    processes = context.processes;
    analyses.push_back(analysis::make_layers(context));
    for (AnalysisMaker* make : makers) analyses.push_back(make(context));
    if (guest.arrive) guest.arrive(context);
  };
  const auto leave = [&] {
    const std::function<Cell(StackId)> stack = [&](StackId id) { return stack_cell(input, id, false); };
    const std::function<Cell(StackId)> cuda_stack = [&](StackId id) { return stack_cell(input, id, true); };
    Diagnostics diagnostics = input.source.diagnostics();
    analysis::Output output{processes, stack, cuda_stack, tables, diagnostics};
    for (const auto& analysis : analyses) analysis->finish(output);
    tables.push_back(report::make_summary_table(processes, input.scope.window, diagnostics));
    if (guest.leave) guest.leave();
    analyses.clear();
  };
  const Tables own = report::build_report(input.source, input.symbolizer, input.scope, progress,
                                          {report::Guest::Needs::kEvents, arrive, leave, guest.needs_blocks});
  tables.push_back(table_named(own, "diagnostics"));
  return tables;
}

}  // namespace layertrace::exports
