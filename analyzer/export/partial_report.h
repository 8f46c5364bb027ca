#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/export/export.h"
#include "analyzer/report/guest.h"

namespace layertrace::exports {

using AnalysisMaker = std::unique_ptr<analysis::Analysis>(const analysis::Context&);

/// Only the summary, the diagnostics, and the tables of the layers and of `makers`. Those of steps take kilobytes for
/// each step, which a timeline or a profile has no use for.
Tables build_partial_report(const Input& input, const Progress& progress, const std::vector<AnalysisMaker*>& makers,
                            const report::Guest& guest);

/// The input must outlast it.
Cell stack_cell(const Input& input, StackId id, bool is_of_cuda);

}  // namespace layertrace::exports
