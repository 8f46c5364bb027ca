#pragma once

#include "analyzer/analysis/leaks_tables.h"

namespace layertrace::analysis {

/// Sorts the rows and numbers their groups. Growing rows go by their group's growth and then their own; the others by
/// size.
void rank_leaks(std::vector<LeakRow>& rows, const LayerOf& layer_of, const Catalog& catalog);

}  // namespace layertrace::analysis
