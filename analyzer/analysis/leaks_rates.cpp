#include "analyzer/analysis/leaks_rates.h"

#include "analyzer/derive/interval_union.h"

namespace layertrace::analysis {

Nanos TimeCovered::total() const {
  derive::IntervalUnion all;
  for (const auto& [start, end] : spans_) all.add(start, end);
  return std::max<Nanos>(all.total(), 1);
}

void Exposure::add(const Process& process, const SteadyState& steady) {
  const Checkpoint& first = steady.points.front();
  const Checkpoint& last = steady.points.back();
  states_[&process] = {first.time, last.time, steady.basis == Basis::kTime ? 0 : last.steps - first.steps};
}

std::uint64_t Exposure::steps() const {
  std::uint64_t steps = 0;
  for (const auto& [process, state] : states_) steps += state.steps;
  return steps;
}

Nanos Exposure::time() const {
  TimeCovered time;
  for (const auto& [process, state] : states_) time.add(state.start, state.end);
  return time.total();
}

}  // namespace layertrace::analysis
