#pragma once

// What charts need and the report's tables sum away. It takes a second pass, since only the first tells which steps are
// typical or slow.

#include "analyzer/report/report.h"

namespace layertrace::closeup {

/// `report` must be what build_report gave for the same source and scope, with its rows in their order.
Tables take(Source& source, symbols::Symbolizer& symbolizer, const report::Scope& scope, const Progress& progress,
            const Tables& report);

}  // namespace layertrace::closeup
