#pragma once

// The parts of the memory view.

#include "analyzer/render/sections.h"

namespace layertrace::render {

/// What text calls a row's space.
std::string name_of_space(const Tables& tables, const Table::Row& row);

/// Rows of one space that text would describe alike: by their layer, and the innermost frames that tell something.
struct Origin {
  double sum(std::string_view column) const { return sum_of(rows, column); }

  std::vector<std::string> parts;  // innermost first
  bool is_layer = false;           // its only part is a path
  Rows rows;
};

/// The highest sum of a column comes first.
std::vector<Origin> origins_of(const Rows& rows, std::string_view column);

/// Ends each line with as much of its origin as fits. A line beyond them is for all the others.
void show_with_origins(Page& page, Grid grid, const std::vector<Origin>& origins);

// The first two are of the process that held the most.
void show_memory_over_time(Page& page, const Tables& tables);
void show_resident_memory(Page& page, const Tables& tables);
void show_system(Page& page, const Tables& tables, std::size_t top);

}  // namespace layertrace::render
