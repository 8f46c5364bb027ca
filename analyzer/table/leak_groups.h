#pragma once

// The leaks table as findings and views speak of it.

#include <string>
#include <vector>

#include "analyzer/table/table.h"

namespace layertrace {

/// Of a column of `leaks`. Rates are weighted.
double sum_over_leaks(const std::vector<Table::Row>& leaks, std::string_view column);

/// A row's own rate, as LeakGroup::rate words it.
std::string rate_of(const Table::Row& leak);

/// Growing rows that look like one leak.
struct LeakGroup {
  /// A group may be one object's parts, of which the largest says most, or one site's callers, which add up.
  std::vector<Table::Row> main_rows() const;
  bool is_main(const Table::Row& row) const;
  double main_sum(std::string_view column) const;

  /// "8.00 KiB each request", "1.00 KiB each step" or "12.0 KiB/s".
  std::string rate() const;

  std::vector<Table::Row> rows;  // the fastest first
};

std::vector<LeakGroup> growing_groups(const Table& leaks);

/// A row of `rises` in a few words: "then stopped".
std::string describe_reason(const Table::Row& rise);

/// The largest of the large rises that were not called leaks, and how many others there are. Empty if there is none.
std::string describe_large_rises(const Table& rises);

}  // namespace layertrace
