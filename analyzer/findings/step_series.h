#pragma once

// For the rules that read step_verdicts.

#include <string>
#include <vector>

#include "analyzer/table/table.h"

namespace layertrace::findings {

/// One row of step_verdicts.
class StepSeries {
 public:
  StepSeries(const Tables& tables, Table::Row row, double whole) : tables_(&tables), row_(row), whole_(whole) {}

  Cell operator[](std::string_view column) const { return row_[column]; }
  std::string human(std::string_view column) const { return row_.human(column); }

  /// Its row of step_parts.
  Table::Row part(std::string_view name) const;

  /// How many steps each process ran. Zero where the whole run stands in.
  double length() const { return row_["steps"].number() / row_["processes"].number(); }

  /// The time of all steps after the warm-up. Unlike the durations in `steps`, it includes their GPU work.
  double whole() const { return whole_; }

  /// Whether this much of the whole is worth a finding.
  bool is_notable(double time) const;

  /// "llama (decode)"
  std::string subject() const;

  /// "40 decode steps of llama", "the run".
  std::string phrase() const;

  /// "12.0 ms (40.0%)"
  std::string with_share(double time) const;

 private:
  const Tables* tables_;
  Table::Row row_;
  double whole_;
};

/// All but warm-up, the longest first.
std::vector<StepSeries> steady_series(const Tables& tables);

}  // namespace layertrace::findings
