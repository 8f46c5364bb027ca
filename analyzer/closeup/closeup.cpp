#include "analyzer/closeup/closeup.h"

#include "analyzer/closeup/step_tables.h"
#include "analyzer/closeup/timelines.h"

namespace layertrace::closeup {

Tables take(Source& source, symbols::Symbolizer& symbolizer, const report::Scope& scope, const Progress& progress,
            const Tables& report) {
  const std::vector<Step> steps = steps_of(report);
  const std::vector<Series> series = series_of(report, steps);
  report::StepSampler sampler(rows_to_sample(series));
  Timelines timelines(series);
  if (!series.empty()) {
    const report::Guest guest{report::Guest::Needs::kLayerPaths, [&](const analysis::Context& context) {
                                sampler.guest().arrive(context);
                                timelines.listen(context);
                              }};
    const Progress second = [&](std::string_view /*stage*/, double fraction) { progress("reading steps", fraction); };
    report::build_report(source, symbolizer, scope, second, guest);
  }
  Tables tables{make_step_bins(report, steps)};
  add_layer_steps(report, series, sampler.take(), tables);
  timelines.finish(tables);
  return tables;
}

}  // namespace layertrace::closeup
