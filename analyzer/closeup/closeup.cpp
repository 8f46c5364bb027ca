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

/// A page may have no room for every growing stack.
Table make_growth_totals(const Tables& report) {
  using Total = std::pair<const std::string, double>;
  std::map<std::string, double> totals;
  for (const Table::Row& leak : table_named(report, "leaks").where("kind", "growing"))
    totals[std::string(leak["space"].text())] += leak["total_bytes"].number();
  return make_table<Total>(
      "growth_totals", "Each space with growing stacks.", totals,
      {{"space", Unit::kText, "As in memory.", &Total::first},
       {"total_bytes", Unit::kBytes, "Theirs.", [](const Total& row) { return large_count(row.second); }}});
}

}  // namespace

Study study(Source& source, symbols::Symbolizer& symbolizer, const report::Scope& scope, const Progress& progress) {
  std::vector<Holding> holdings;
  Tables report = report::build_report(source, symbolizer, scope, progress, peak_listener(holdings));
  const std::vector<Step> steps = steps_of(report);
  std::vector<Series> series = series_of(report, steps);
  const Table stand_in = make_stand_in(report, scope.window);
  std::optional<Step> whole;
  if (steps.empty() && !stand_in.rows.empty()) {
    const Table::Row times = stand_in.all().front();
    series.push_back({{&whole.emplace(Step{times, {}, times["total_ns"].number(), times["start_ns"].number()})}, 0});
  }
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
  Tables tables{make_peak_stacks(holdings, source.catalog(), symbolizer), make_growth_totals(report),
                make_step_bins(report, steps)};
  add_layer_steps(report, series, sampler.take(), tables);
  timelines.finish(tables);
  return {std::move(report), std::move(tables)};
}

}  // namespace layertrace::closeup
