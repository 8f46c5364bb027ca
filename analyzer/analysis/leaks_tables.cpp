#include "analyzer/analysis/leaks_tables.h"

#include <algorithm>

namespace layertrace::analysis {
namespace {

bool is_complete(StackId stack, const Catalog& catalog) {
  while (catalog[stack].caller != StackId{}) stack = catalog[stack].caller;
  return catalog[stack].location != LocationId{};
}

}  // namespace

void Growth::add(const Trend& trend, const SteadyState& steady, const Process& process) {
  const Checkpoint& first = steady.points.front();
  const Checkpoint& last = steady.points[trend.samples.size() - 1];
  const std::int64_t gain = trend.gain().bytes;
  held += trend.held();
  bytes += gain;
  if (steady.basis != Basis::kTime)
    per_step = {per_step.bytes + gain, per_step.units + static_cast<std::int64_t>(last.steps - first.steps)};
  if (steady.basis == Basis::kRequests)
    per_request = {per_request.bytes + gain, per_request.units + last.position - first.position};
  time.add(first.time, last.time);
  exposure.add(process, steady);
  if (trend.levelling_off) levelling_off = levelling_off.value_or(true) && *trend.levelling_off;
  if (trend.history->layers) layers.add(*trend.history->layers);
  if (!leader && trend.leader != nullptr) leader = trend.leader->history->place;
}

Table make_leaks_table(const std::vector<LeakRow>& rows, const LayerOf& layer_of, const Catalog& catalog,
                       const Output& output) {
  constexpr std::array kKinds{"growing", "unreachable", "retained"};
  const auto of_growth = [](const auto& value) {
    return
        [value](const LeakRow& row) { return row.growth != nullptr ? Cell(std::invoke(value, *row.growth)) : Cell(); };
  };
  const auto of_lost = [](auto value) {
    return [value](const LeakRow& row) { return row.lost ? Cell(std::invoke(value, *row.lost)) : Cell(); };
  };
  return make_table<LeakRow>(
      "leaks", "Each stack whose memory kept growing, was proved lost, or was live when its process ended.", rows,
      {{"space", Unit::kText, "As in memory.",
        [](const LeakRow& row) { return kSpaceNames[index_of(row.place.first)]; }},
       {"kind", Unit::kText,
        "The first that applies of growing (it accumulates), unreachable (proved lost) and retained (merely live).",
        [&](const LeakRow& row) { return kKinds[index_of(row.kind)]; }},
       {"total_bytes", Unit::kBytes, "Live at the end; if it is growing, before any clean-up.",
        [](const LeakRow& row) { return row.amount.bytes; }},
       {"count", Unit::kCount, "Blocks live then.", [](const LeakRow& row) { return row.amount.blocks; }},
       {"live_bytes", Unit::kBytes, "Live at the very end. Less than total_bytes if a clean-up freed them.",
        &LeakRow::live_bytes},
       {"bytes_per_step", Unit::kBytes, "Mean growth after warm-up. Null if it is not growing, or there are no steps.",
        of_growth([](const Growth& growth) { return growth.per_step.cell(); })},
       {"bytes_per_s", Unit::kBytesPerSecond, "The same for each second. Processes that ran at the same time add up.",
        of_growth(&Growth::bytes_per_second)},
       {"stack", Unit::kStack, "Where they were allocated, innermost first.",
        [&](const LeakRow& row) { return output.allocation_stack(row.place.first, row.place.second); }},
       {"stack_complete", Unit::kFlag, "Whether the stack reaches the start of its thread.",
        [&](const LeakRow& row) { return is_complete(row.place.second, catalog); }},
       {"bytes_per_request", Unit::kBytes, "Growth for each prompt and its tokens, where the steps are tokens.",
        of_growth([](const Growth& growth) { return growth.per_request.cell(); })},
       {"projected_hour_bytes", Unit::kBytes, "An extrapolation: its growth in an hour at this run's pace.",
        of_growth([](const Growth& growth) { return large_count(growth.bytes_per_second() * 3600); })},
       {"levelling_off", Unit::kFlag, "Whether its growth has slowed by half. Null if it rose too seldom to tell.",
        of_growth(&Growth::levelling_off)},
       {"layer", Unit::kText, "The path of the layer that allocated what grows. Null if it was outside any one.",
        of_growth(layer_of)},
       {"group", Unit::kId, "Growing rows with one number look like one leak. The fastest is 1.", &LeakRow::group},
       {"unreachable_bytes", Unit::kBytes,
        "Of live_bytes, those that the scan proved lost. Null if no scan judged them.",
        of_lost([](const Lost& lost) { return lost.amount.bytes; })},
       {"direct_bytes", Unit::kBytes, "Of those, the blocks that nothing points at.", of_lost(&Lost::direct_bytes)},
       {"indirect_bytes", Unit::kBytes, "The others, which only lost blocks point at.",
        of_lost([](const Lost& lost) { return lost.amount.bytes - lost.direct_bytes; })},
       {"step_weight", Unit::kRatio,
        "The part of its group's steps that its own processes ran. Weigh rates for a step or request by it to add "
        "them.",
        [](const LeakRow& row) { return null_unless(row.growth != nullptr, row.step_weight); }},
       {"time_weight", Unit::kRatio, "The same part of its group's time, for rates over time.",
        [](const LeakRow& row) { return null_unless(row.growth != nullptr, row.time_weight); }}});
}

Table make_rises_table(const Rises& rises, const LayerOf& layer_of, const Output& output) {
  using Row = const Rises::value_type*;
  std::vector<Row> rows;
  for (const auto& entry : rises) {
    if (entry.first.first != Verdict::kGrowing) rows.push_back(&entry);
  }
  std::ranges::stable_sort(rows, std::greater(), [](Row row) { return row->second.bytes; });
  return make_table<Row>(
      "rises", "Each stack whose memory rose after warm-up, and why that is not called a leak.", rows,
      {{"space", Unit::kText, "As in memory.", [](Row row) { return kSpaceNames[index_of(row->first.second.first)]; }},
       {"reason", Unit::kText,
        "levelled_off, replacing (older blocks), per_thread, context (of one request), loading, slight or late.",
        [](Row row) { return kVerdictNames[index_of(row->first.first)]; }},
       {"growth_bytes", Unit::kBytes, "What it gained after warm-up.", [](Row row) { return row->second.bytes; }},
       {"total_bytes", Unit::kBytes, "What it held before any clean-up.",
        [](Row row) { return row->second.held.bytes; }},
       {"count", Unit::kCount, "Blocks live then.", [](Row row) { return row->second.held.blocks; }},
       {"bytes_per_step", Unit::kBytes, "As in leaks.", [](Row row) { return row->second.per_step.cell(); }},
       {"layer", Unit::kText, "As in leaks.", [&](Row row) { return layer_of(row->second); }},
       {"stack", Unit::kStack, "As in leaks.",
        [&](Row row) {
          const auto [space, stack] = row->first.second;
          return output.allocation_stack(space, stack);
        }},
       {"large", Unit::kFlag,
        "Whether it gained 8 MiB or more, other than as context. It may then be a leak after all.",
        [](Row row) { return is_large(*row); }}});
}

Table make_leak_checks_table(const std::vector<LeakCheck>& checks) {
  const auto of_steady = [](auto value) {
    return [value](const LeakCheck& row) { return row.steady ? Cell(value(*row.steady)) : Cell(); };
  };
  return make_table<LeakCheck>(
      "leak_checks", "Each process, and what could be told of its leaks.", checks,
      {{"pid", Unit::kId, "The process.", [](const LeakCheck& row) { return row.process->pid; }},
       {"name", Unit::kText, "Its program.", [](const LeakCheck& row) { return null_if_empty(row.process->name()); }},
       {"basis", Unit::kText,
        "What growth was judged over: steps, requests, batches, tokens or time. Null if it was not.",
        of_steady([](const SteadyState& steady) { return kBasisNames[index_of(steady.basis)]; })},
       {"count", Unit::kCount, "How many of those came after warm-up. Null for time.",
        of_steady([](const SteadyState& steady) {
          return null_unless(steady.basis != Basis::kTime,
                             steady.points.back().position - steady.points.front().position);
        })},
       {"start_ns", Unit::kNanos, "The first sample, since the capture began.",
        of_steady([](const SteadyState& steady) { return steady.points.front().time; })},
       {"end_ns", Unit::kNanos, "The last.",
        of_steady([](const SteadyState& steady) { return steady.points.back().time; })},
       {"scanned", Unit::kFlag, "Whether the scan for unreachable blocks ran to its end.", &LeakCheck::scanned},
       {"holds_memory", Unit::kFlag, "Whether any recorded block was live at its end.", &LeakCheck::holds_memory},
       {"lost_events", Unit::kFlag, "Whether some of its calls are missing.",
        [](const LeakCheck& row) { return row.process->may_lack_events(); }},
       {"growth_bytes", Unit::kBytes, "What its growing stacks gained after warm-up. Null if it was not judged.",
        [](const LeakCheck& row) {
          std::int64_t bytes = 0;
          for (const auto& [place, gain] : row.gains) bytes += gain;
          return null_unless(row.steady.has_value(), bytes);
        }},
       {"wrapper", Unit::kFlag, "Inferred: it was not judged, held under 1 MiB, and ended in an exec.",
        &LeakCheck::is_wrapper}});
}

Table make_suppressions_table(const std::vector<Suppressed>& suppressed) {
  return make_table<Suppressed>(
      "suppressions", "Each pattern from --suppressions, and the leaks that it removed.", suppressed,
      {{"pattern", Unit::kText, "Without leak: in front.",
        [](const Suppressed& row) { return row.suppression->pattern; }},
       {"place", Unit::kText, "Its file and line.", [](const Suppressed& row) { return row.suppression->place; }},
       {"stacks", Unit::kCount, "Growing and unreachable rows that it removed from leaks, and large ones from rises.",
        &Suppressed::rows},
       {"count", Unit::kCount, "Their blocks.", [](const Suppressed& row) { return row.amount.blocks; }},
       {"total_bytes", Unit::kBytes, "Their bytes.", [](const Suppressed& row) { return row.amount.bytes; }}});
}

}  // namespace layertrace::analysis
