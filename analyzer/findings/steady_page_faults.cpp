// Host memory that goes back to the kernel after each step, and is faulted in again by the next.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/process_key.h"
#include "analyzer/table/heap_sampling.h"

namespace layertrace::findings {
namespace {

/// One process, from its first steady step to its last.
struct SteadyState {
  double start = std::numeric_limits<double>::max();
  double end = 0;
  double steps = 0;
  double in_steps = 0;
  double first_step = std::numeric_limits<double>::max();
  double allocated = 0;

  // Of the samples that lie within it.
  double sampled = 0;
  double faults = 0;
  double user = 0;
  double system = 0;
  std::optional<double> first_resident;
  double last_resident = 0;
};

std::map<ProcessKey, SteadyState> steady_states(const Tables& tables) {
  std::map<ProcessKey, SteadyState> states;
  for (const Table::Row& step : table_named(tables, "steps").all()) {
    if (step["index"].number() == 0 || step["partial"].flag() || step["phase"].text() == "warm-up") continue;
    SteadyState& state = states[ProcessKey(step)];
    state.start = std::min(state.start, step["start_ns"].number());
    state.end = std::max(state.end, step["start_ns"].number() + step["duration_ns"].number());
    state.first_step = std::min(state.first_step, step["index"].number());
    state.in_steps += step["duration_ns"].number();
    ++state.steps;
  }
  for (const Table::Row& use : table_named(tables, "step_memory").all()) {
    SteadyState& state = states[ProcessKey(use)];
    const bool is_hosts = use["space"].text() == "host" || use["space"].text() == "mapped";
    if (is_hosts && use["step"].number() >= state.first_step) state.allocated += use["allocated_bytes"].number();
  }
  for (const Table::Row& sample : table_named(tables, "system_samples").all()) {
    SteadyState& state = states[ProcessKey(sample)];
    const double time = sample["time_ns"].number();
    if (time < state.start || time > state.end) continue;
    state.last_resident = sample["rss_bytes"].number();
    // The first one's counters cover the time before it.
    if (!state.first_resident) {
      state.first_resident = state.last_resident;
      continue;
    }
    state.sampled += sample["duration_ns"].number();
    state.faults += sample["minor_faults"].number();
    state.user += sample["user_ns"].number();
    state.system += sample["system_ns"].number();
  }
  return states;
}

}  // namespace

void steady_page_faults(const Tables& tables, std::vector<Finding>& found) {
  constexpr double kPageBytes = 4096;
  constexpr double kSlowestFaultNs = 5000;  // what the kernel spends beyond that is for something else
  constexpr double kLeastShare = 0.1;
  for (const auto& [process, state] : steady_states(tables)) {
    const double span = state.end - state.start;
    if (state.steps < 3 || 2 * state.in_steps < span || 2 * state.sampled < span || state.system == 0) continue;
    const double faulted = state.faults * kPageBytes;
    const double faults_per_step = state.faults * span / state.sampled / state.steps;
    const bool stays_resident = state.last_resident - state.first_resident.value_or(0) > faulted / 4;
    if (stays_resident || state.allocated / state.steps < faults_per_step * kPageBytes / 2) continue;
    const double share = std::min(state.system, state.faults * kSlowestFaultNs) / (state.user + state.system);
    if (share < kLeastShare) continue;
    found.push_back(
        {.code = "steady_page_faults",
         .subject = humanize(process.pid, Unit::kId),
         .title = "Host memory is faulted in again at every step",
         .message =
             fmt::format("After the warm-up a step allocates {}{} and takes about {} page faults, while the "
                         "process does not grow. The kernel has {} of the processor time.",
                         is_sampled(tables, "host") ? "an estimated " : "",
                         humanize(state.allocated / state.steps, Unit::kBytes), humanize(faults_per_step, Unit::kCount),
                         humanize(state.system / (state.user + state.system), Unit::kShare)),
         .advice = "Keep large buffers between steps, or have the allocator keep them: preload tcmalloc, or for glibc "
                   "set MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=-1. `layertrace memory` shows their stacks.",
         .stake = {Resource::kHost, share * state.in_steps, working_time(tables)}});
  }
}

}  // namespace layertrace::findings
