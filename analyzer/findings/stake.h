#pragma once

#include <array>
#include <optional>

#include "analyzer/table/table.h"

namespace layertrace::findings {

/// What a remedy would free. Rules about one resource may claim the same time, so the score takes only the largest.
enum class Resource { kNone, kHost, kDevice, kCommunication, kFiles, kMemory };
inline constexpr std::array kResourceNames{"", "host", "device", "communication", "files", "memory"};

/// An estimate of the most that following a finding's advice could save.
struct Stake {
  /// None if there is nothing to measure it by.
  std::optional<double> share() const;

  Resource resource = Resource::kNone;
  double amount = 0;  // bytes for kMemory, and otherwise nanoseconds
  double whole = 0;   // what the amount is a part of: usually one of the three below
};

/// The time of all steps. With none, the GPUs' spans, or else run_time.
double working_time(const Tables& tables);

/// From the first process's start to the last one's end, less pauses and the time between captures.
double run_time(const Tables& tables);

/// The time in which any of these rows of `files` was being loaded, at most. Files may load side by side.
double loading_span(const std::vector<Table::Row>& files);

/// The highest peak of any space, or of a process's RSS.
double peak_memory(const Tables& tables);

/// From 0 to 100. None if the run has neither steps nor GPU work to judge, or loses time that no rule explains.
std::optional<int> score_of(const Table& findings, const Tables& tables);

}  // namespace layertrace::findings
