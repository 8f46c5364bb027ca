#pragma once

#include <optional>

#include "analyzer/table/table.h"

namespace layertrace {

/// How often the kernel took a core away, over rows of `system` or `system_samples`.
class PreemptionTally {
 public:
  /// A rate of so many, or a difference of so many between two runs, tells of a busy machine.
  static constexpr double kBusyRate = 100;

  void add(const Table::Row& row) {
    count_ += row["involuntary_switches"].number();
    cpu_ns_ += row["user_ns"].number() + row["system_ns"].number();
  }

  double count() const { return count_; }

  /// In a second of processor time. None if the system was not sampled.
  std::optional<double> rate() const { return cpu_ns_ > 0 ? std::optional(count_ * 1e9 / cpu_ns_) : std::nullopt; }

 private:
  double count_ = 0;
  double cpu_ns_ = 0;
};

}  // namespace layertrace
