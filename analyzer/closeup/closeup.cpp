#include "analyzer/closeup/closeup.h"

#include "analyzer/analysis/memory_sites.h"
#include "analyzer/closeup/peak_stacks.h"
#include "analyzer/closeup/step_tables.h"
#include "analyzer/closeup/timelines.h"

namespace layertrace::closeup {

namespace {

/// Tensors and imported blocks are told apart by their layers, as memory_peak has them.
report::Guest peak_listener(std::vector<Holding>& holdings) {
  using analysis::MemorySites;
  return {.arrive = [&holdings](const analysis::Context& context) {
    context.bus.on<MemorySites::Totals>([&holdings](const MemorySites::Totals& totals) {
      for (const MemorySites::Site& site : totals.sites) {
        if (site.at_peak.bytes != 0 && site.space != Space::kTensor && site.stack != StackId{})
          holdings.push_back({site.space, site.stack, site.at_peak.bytes});
      }
    });
  }};
}

}  // namespace

Study study(Source& source, symbols::Symbolizer& symbolizer, const report::Scope& scope, const Progress& progress) {
  std::vector<Holding> holdings;
  Tables report = report::build_report(source, symbolizer, scope, progress, peak_listener(holdings));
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
  Tables tables{make_peak_stacks(holdings, source.catalog(), symbolizer), make_step_bins(report, steps)};
  add_layer_steps(report, series, sampler.take(), tables);
  timelines.finish(tables);
  return {std::move(report), std::move(tables)};
}

}  // namespace layertrace::closeup
