#pragma once

// The report's steps, grouped as its verdicts group them.

#include <vector>

#include "analyzer/model/source.h"
#include "analyzer/table/table.h"

namespace layertrace::closeup {

struct Step {
  Table::Row times;                // of step_times
  std::optional<std::size_t> row;  // of steps; none where the whole run stands in
  double total;
  double host_start;  // its GPU work may begin later, behind the step before
};

/// The steps of one row of step_verdicts.
struct Series {
  const Step& typical() const { return *by_time[(by_time.size() - 1) / 2]; }
  const Step& slowest() const { return *by_time.back(); }

  std::vector<const Step*> by_time;  // never empty
  std::size_t verdict_row;
};

/// With no steps, the busiest process's part of the window as a row like those of step_times. It has none if there is
/// no layer to show.
Table make_stand_in(const Tables& report, Window window);

/// In order, process after process.
std::vector<Step> steps_of(const Tables& report);

/// The first few, of which the first speaks for the run.
std::vector<Series> series_of(const Tables& report, const std::vector<Step>& steps);

}  // namespace layertrace::closeup
