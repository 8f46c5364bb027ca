#include "analyzer/derive/host_clocks.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace layertrace::derive {
namespace {

using Basis = ClockVerdict::Basis;

struct Estimate {
  Nanos offset;
  Nanos error;
};

/// Follows the comparisons out from the reference, by the way with the least error.
std::map<Machine, Estimate> chain(const Machine& reference, const std::vector<ClockCompared>& comparisons) {
  std::map<Machine, Estimate> known{{reference, {0, 0}}};
  const auto follow = [&](const Process& from, const Process& to, Nanos played_offset, Nanos error) {
    const auto base = known.find(machine_of(from));
    if (base == known.end()) return false;
    const Estimate estimate{base->second.offset + played_offset + to.clock.correction - from.clock.correction,
                            base->second.error + error};
    const auto [entry, is_new] = known.try_emplace(machine_of(to), estimate);
    if (!is_new && entry->second.error <= estimate.error) return false;
    entry->second = estimate;
    return true;
  };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const ClockCompared& each : comparisons) {
      has_changed |= follow(*each.reference, *each.process, each.offset, each.error);
      has_changed |= follow(*each.process, *each.reference, -each.offset, each.error);
    }
  }
  return known;
}

/// The worst that each machine's kernel said to any process. None if one said that it did not know.
std::map<Machine, std::optional<Nanos>> kernel_errors(std::span<const Process* const> processes) {
  std::map<Machine, std::optional<Nanos>> errors;
  for (const Process* process : processes) {
    std::optional<Nanos>& error = errors[machine_of(*process)];
    error = std::max(error, process->clock.most_error);
  }
  for (const Process* process : processes) {
    if (process->clock.is_synchronized == false) errors[machine_of(*process)].reset();
  }
  return errors;
}

}  // namespace

Machine machine_of(const Process& process) {
  return {process.clock.kernel, process.clock.kernel != 0 ? "" : process.host};
}

HostClocks::HostClocks(EventBus& bus) {
  bus.on<ClockCompared>([this](const ClockCompared& comparison) { comparisons_.push_back(comparison); });
}

std::map<Machine, ClockVerdict> HostClocks::judge(std::span<const Process* const> processes) const {
  if (processes.empty()) return {};
  const Process& lowest = *std::ranges::min(processes, {}, [](const Process* process) {
    return process->rank.value_or(std::numeric_limits<std::int64_t>::max());
  });
  const Machine reference = machine_of(lowest);
  const std::map<Machine, Estimate> measured = chain(reference, comparisons_);
  const std::map<Machine, std::optional<Nanos>> errors = kernel_errors(processes);

  std::map<Machine, ClockVerdict> verdicts;
  for (const Process* process : processes) {
    const Machine machine = machine_of(*process);
    const auto [entry, is_new] = verdicts.try_emplace(machine);
    if (!is_new) continue;
    ClockVerdict& verdict = entry->second;
    const std::optional<Nanos> own = errors.at(machine);
    const std::optional<Nanos> references = errors.at(reference);
    if (own && references) verdict = {Basis::kKernel, 0, *own + *references};
    if (machine == reference) {
      verdict = {Basis::kReference, 0, 0};
    } else if (process->clock.corrected_error) {
      verdict = {Basis::kCollectives, process->clock.correction - lowest.clock.correction,
                 *process->clock.corrected_error + lowest.clock.corrected_error.value_or(0)};
    } else if (const auto found = measured.find(machine); found != measured.end()) {
      // What is measured yields only to a kernel that knows better, and that it does not prove wrong.
      const auto [offset, error] = found->second;
      if (!verdict.error || error < *verdict.error || std::abs(offset) > error + *verdict.error)
        verdict = {Basis::kCollectives, offset, error};
    }
  }
  return verdicts;
}

}  // namespace layertrace::derive
