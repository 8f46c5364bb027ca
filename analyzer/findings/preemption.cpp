#include "analyzer/findings/preemption.h"

#include <algorithm>
#include <map>

#include "analyzer/findings/process_key.h"

namespace layertrace::findings {

Preemption::Preemption(const Tables& tables) {
  struct Span {
    double start;
    double end;
  };
  std::map<ProcessKey, Span> spans;
  for (const Table::Row& step : table_named(tables, "steps").all()) {
    const Span own{step["start_ns"].number(), step["start_ns"].number() + step["duration_ns"].number()};
    Span& span = spans.try_emplace(ProcessKey(step), own).first->second;
    span = {std::min(span.start, own.start), std::max(span.end, own.end)};
  }
  for (const Table::Row& sample : table_named(tables, "system_samples").all()) {
    const double end = sample["time_ns"].number();
    const double duration = sample["duration_ns"].number();
    const auto span = spans.find(ProcessKey(sample));
    const bool overlaps = span != spans.end() && end > span->second.start && end - duration < span->second.end;
    if (!overlaps && !spans.empty()) continue;
    tally_.add(sample);
    sampled_time_ += duration;
  }
}

bool Preemption::disturbs(double call_ns) const {
  constexpr double kFairPart = 0.1;
  return rate() >= PreemptionTally::kBusyRate && tally_.count() * call_ns >= kFairPart * sampled_time_;
}

}  // namespace layertrace::findings
