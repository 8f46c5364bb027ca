#pragma once

#include <string>

#include "analyzer/report/step_sampler.h"
#include "analyzer/table/heap_sampling.h"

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

bool is_imported(const Run& run);

/// Whether its file calls were recorded.
bool has_files(const Run& run);

bool was_growth_judged_by_step(const Run& run);

/// For leaks, at its exit.
bool was_scanned(const Run& run);

}  // namespace layertrace::diff
