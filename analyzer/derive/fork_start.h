#pragma once

#include <algorithm>

#include "analyzer/model/source.h"
#include "analyzer/model/system_events.h"

namespace layertrace::derive {

/// A forked child is first sampled at its first call, however late that is. But its counters were zero at the fork.
struct ForkStart {
  /// None unless this is a forked child's first sample, and the window is known to hold the fork.
  static std::optional<ForkStart> of(const Process& process, const SystemSample& sample, Window window) {
    if (!process.forked || sample.occasion != SystemSample::Occasion::kStart) return {};
    ForkStart start{{}, sample.counters.since(sample.counters)};
    if (sample.since_fork) {
      start.time = std::max<Nanos>(sample.time - *sample.since_fork, 0);
    } else {
      // An older shim, which recorded no such time, left the calls of its own start in these.
      for (const auto calls : {&ProcessCounters::read_bytes, &ProcessCounters::write_bytes,
                               &ProcessCounters::read_calls, &ProcessCounters::write_calls}) {
        start.counters.*calls = sample.counters.*calls;
      }
    }
    return start.time.value_or(0) >= window.from ? std::optional(start) : std::nullopt;
  }

  std::optional<Nanos> time;  // none if no hook saw the fork
  ProcessCounters counters;
};

}  // namespace layertrace::derive
