#pragma once

// How the clocks of a report's machines stand to each other. See docs/ranks.md.

#include <map>
#include <span>
#include <vector>

#include "analyzer/model/event_bus.h"
#include "analyzer/model/process.h"

namespace layertrace::derive {

/// From collectives that both took part in, by the times as they were played. It comes as the analyses finish.
struct ClockCompared {
  const Process* process;
  const Process* reference;
  Nanos offset;  // how far the first is ahead
  Nanos error;
};

/// Processes with the same one share a clock. Containers have names of their own, and their machine's kernel.
using Machine = std::pair<std::uint64_t, std::string>;
Machine machine_of(const Process& process);

/// A machine's clock against the reference's, which is that of the lowest rank.
struct ClockVerdict {
  enum class Basis { kUnknown, kReference, kKernel, kCollectives };

  Basis basis = Basis::kUnknown;
  std::optional<Nanos> offset;  // as it was recorded, before any correction
  std::optional<Nanos> error;
};

class HostClocks {
 public:
  explicit HostClocks(EventBus& bus);

  std::map<Machine, ClockVerdict> judge(std::span<const Process* const> processes) const;

 private:
  std::vector<ClockCompared> comparisons_;
};

}  // namespace layertrace::derive
