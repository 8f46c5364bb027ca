#include "analyzer/report/report.h"

#include <fmt/ranges.h>
#include <set>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/essentials.h"
#include "analyzer/derive/facts.h"
#include "analyzer/findings/findings.h"
#include "analyzer/model/error.h"
#include "analyzer/model/input_limits.h"
#include "analyzer/report/clock_alignment.h"
#include "analyzer/report/frames.h"
#include "analyzer/report/guest.h"
#include "analyzer/report/overview.h"
#include "analyzer/report/suppressions.h"
#include "analyzer/structure/discovery.h"
#include "analyzer/symbols/stack_merger.h"

namespace layertrace::report {
namespace {

std::vector<const Process*> select_processes(std::span<const Process> all, const Scope& scope) {
  std::vector<const Process*> named;
  std::set<std::string> labels;
  Nanos end = 0;
  for (const Process& process : all) {
    if (labels.size() < 10) labels.insert(process.label());
    end = std::max(end, process.end);
    if (scope.process.empty() || scope.process == process.name() ||
        (process.pid && scope.process == std::to_string(*process.pid)) ||
        (process.rank && scope.process == fmt::format("rank:{}", *process.rank)) ||
        scope.process == fmt::format("host:{}", process.host)) {
      named.push_back(&process);
    }
  }
  if (all.empty()) return {};
  if (named.empty())
    throw Error("no process has the pid or name '{}'; the capture has {}. rank:N and host:NAME also serve",
                scope.process, fmt::join(labels, ", "));
  const bool is_in_pause = std::ranges::any_of(
      named, [&](const Process* process) { return process->stretch.is_cut() && process->end < scope.window.from; });
  std::erase_if(named, [&](const Process* process) {
    return process->end < scope.window.from || process->start > scope.window.to;
  });
  if (named.empty() && is_in_pause && scope.window.from < end)
    throw Error("recording was paused between --from and --to; --table processes lists the times that were recorded");
  if (named.empty())
    throw Error("nothing ran between --from and --to; the capture lasts {}",
                humanize(static_cast<double>(end), Unit::kNanos));
  return named;
}

void play(Source& source, const std::vector<const Process*>& processes, const Scope& scope, const EventBus& bus,
          derive::Facts& facts, structure::Discovery& discovery, const Progress& progress) {
  const auto is_searched = [&](const Process& process) {
    return scope.infers && (process.recorded.gpu || process.recorded.launches);
  };
  std::uint64_t total = 1;
  for (const Process* process : processes) total += process->events * (is_searched(*process) ? 2 : 1);
  std::uint64_t played = 0;
  for (const Process* process : processes) {
    const std::size_t index = process - source.processes().data();
    const auto play_to = [&](const EventBus& listeners) {
      source.play(index, scope.window.to, listeners, [&](std::uint64_t events) {
        progress("reading events", static_cast<double>(played += events) / static_cast<double>(total));
      });
    };
    bus.publish(ProcessBegan{*process});
    derive::Steps steps =
        facts.find_steps([&](const EventBus& ahead) { source.preview_ranges(index, scope.window.to, ahead); },
                         scope.window.end_of(*process));
    derive::InferredLayers inferred;
    if (is_searched(*process)) inferred = discovery.run(*process, play_to, steps);
    facts.begin_process(std::move(steps), std::move(inferred));
    play_to(bus);
    facts.end_process(*process);
    bus.publish(ProcessEnded{*process});
  }
}

/// Tables spell out each layer's path, so a long name costs again for every layer beneath it.
void limit_paths(const derive::RangeTree& tree) {
  std::uint64_t total = 0;
  std::vector<std::pair<derive::RangeNodeId, std::uint64_t>> pending{{}};
  while (!pending.empty()) {
    const auto [id, above] = pending.back();
    pending.pop_back();
    const std::uint64_t length = above + tree[id].name.size() + 1;
    total += length;
    for (const derive::RangeNodeId child : tree[id].children) pending.emplace_back(child, length);
  }
  kLayerPathBytes.enforce(total, "the input");
}

std::vector<std::unique_ptr<analysis::Analysis>> analyses_for(const analysis::Context& context, Guest::Needs needs) {
  if (needs == Guest::Needs::kTables) return analysis::make_analyses(context);
  std::vector<std::unique_ptr<analysis::Analysis>> analyses;
  if (needs == Guest::Needs::kLayerPaths) analyses.push_back(analysis::make_layers(context));
  analyses.push_back(analysis::make_gpu_coverage(context));
  return analyses;
}

class NoSource final : public Source {
  std::span<const Process> processes() const override { return {}; }
  void play(std::size_t /*process*/, Nanos /*until*/, const EventBus& /*bus*/,
            const std::function<void(std::uint64_t)>& /*advance*/) override {}
};

}  // namespace

Tables build_report(Source& source, symbols::Symbolizer& symbolizer, const Scope& scope, const Progress& progress) {
  return build_report(source, symbolizer, scope, progress, {});
}

Tables build_report(Source& source, symbols::Symbolizer& symbolizer, const Scope& scope, const Progress& progress,
                    const Guest& guest) {
  align_clocks(source, progress);
  const std::vector<const Process*> processes = select_processes(source.processes(), scope);
  const Catalog& catalog = source.catalog();
  EventBus bus;
  derive::Facts facts(bus, catalog, scope.window, guest.needs_blocks);
  symbols::StackMerger merger(catalog, symbolizer);
  const analysis::Context context{bus,
                                  catalog,
                                  processes,
                                  facts.range_tree(),
                                  facts.open_ranges(),
                                  facts.libraries(),
                                  scope.window,
                                  scope.names,
                                  [&](StackId stack) { return merger.representative(stack); }};
  const auto analyses = analyses_for(context, guest.needs);
  if (guest.arrive) guest.arrive(context);
  structure::Discovery discovery(bus, facts, scope.window, scope.step_at);
  SuppressionMatcher matcher(scope.suppressions, catalog, symbolizer);
  bus.publish(derive::Suppressions{scope.suppressions, [&](StackId stack) { return matcher.match(stack); }});
  bus.publish(scope.peaks);
  play(source, processes, scope, bus, facts, discovery, progress);
  limit_paths(facts.range_tree());

  Diagnostics diagnostics = source.diagnostics();
  const auto stack_reader = [&](auto read) -> std::function<Cell(StackId)> {
    return [&, read](StackId id) {
      return null_unless(id != StackId{},
                         Stack([id, read, &catalog, &symbolizer] { return read(id, catalog, symbolizer); }));
    };
  };
  const auto stack = stack_reader(frames_of);
  const auto cuda_stack = stack_reader(frames_of_cuda_call);
  Tables tables;
  analysis::Output output{processes, stack, cuda_stack, tables, diagnostics};
  for (const auto& analysis : analyses) analysis->finish(output);
  if (guest.leave) guest.leave();
  if (guest.needs != Guest::Needs::kTables) return {make_diagnostics_table(diagnostics)};
  discovery.diagnose(diagnostics);
  symbolizer.diagnose(diagnostics);

  tables.insert(tables.begin(),
                {make_summary_table(processes, scope.window, diagnostics), make_diagnostics_table(diagnostics)});
  Table found = findings::make_findings_table(tables);
  add_score(tables.front(), findings::score_of(found, tables));
  tables.insert(tables.begin() + 2, std::move(found));
  return tables;
}

Tables describe_tables() { return describe_tables({}); }

Tables describe_tables(const Guest& guest) {
  NoSource source;
  symbols::Symbolizer symbolizer(source, {});
  return build_report(
      source, symbolizer, {}, [](std::string_view /*stage*/, double /*fraction*/) {}, guest);
}

}  // namespace layertrace::report
