#pragma once

#include <string>

#include "analyzer/report/step_sampler.h"
#include "analyzer/table/leak_groups.h"

namespace layertrace::diff {

using report::kernel_key;
using report::split_kernel_key;

/// One side of a comparison.
struct Run {
  std::vector<Table::Row> rows(std::string_view table) const { return table_named(tables, table).all(); }
  Table::Row summary() const { return rows("summary").front(); }
  bool is_estimated(std::string_view space) const { return is_sampled(tables, space); }

  std::string path;
  Tables tables;
  report::Samples samples;
};

}  // namespace layertrace::diff
