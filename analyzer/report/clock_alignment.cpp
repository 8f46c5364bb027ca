#include "analyzer/report/clock_alignment.h"

#include <set>

#include "analyzer/analysis/essentials.h"
#include "analyzer/derive/facts.h"
#include "analyzer/derive/host_clocks.h"

namespace layertrace::report {
namespace {

std::map<derive::Machine, derive::ClockVerdict> compare(Source& source, const std::vector<const Process*>& all,
                                                        const std::vector<const Process*>& on_gpus,
                                                        const Progress& progress) {
  EventBus bus;
  derive::Facts facts(bus, source.catalog(), {}, /*follows_blocks=*/false);
  const analysis::Context context{
      bus, source.catalog(), on_gpus, facts.range_tree(), facts.open_ranges(), facts.libraries()};
  const auto collectives = analysis::make_collective_calls(context);
  derive::HostClocks clocks(bus);
  for (const Process* const& process : on_gpus) {
    progress("comparing clocks", static_cast<double>(&process - on_gpus.data()) / static_cast<double>(on_gpus.size()));
    bus.publish(ProcessBegan{*process});
    facts.begin_process({}, {});
    source.play(process - source.processes().data(), Window().to, bus, [](std::uint64_t /*events*/) {});
    facts.end_process(*process);
    bus.publish(ProcessEnded{*process});
  }
  const std::function<Cell(StackId)> no_stack;
  Tables tables;
  Diagnostics diagnostics;
  analysis::Output output{on_gpus, no_stack, no_stack, tables, diagnostics};
  collectives->finish(output);
  return clocks.judge(all);
}

}  // namespace

void align_clocks(Source& source, const Progress& progress) {
  std::vector<const Process*> all;
  std::vector<const Process*> on_gpus;
  std::set<derive::Machine> machines;
  for (const Process& process : source.processes()) {
    if (process.imported || process.clock.corrected_error) return;
    all.push_back(&process);
    if (!process.recorded.gpu) continue;
    on_gpus.push_back(&process);
    machines.insert(derive::machine_of(process));
  }
  if (machines.size() < 2) return;

  const auto verdicts = compare(source, all, on_gpus, progress);
  std::vector<WallClock> clocks;
  for (const Process* process : all) {
    WallClock& clock = clocks.emplace_back(process->clock);
    const derive::ClockVerdict& verdict = verdicts.at(derive::machine_of(*process));
    if (verdict.basis != derive::ClockVerdict::Basis::kCollectives) continue;
    clock.correction = verdict.offset.value_or(0);
    clock.corrected_error = verdict.error;
  }
  source.correct_clocks(clocks);
}

}  // namespace layertrace::report
