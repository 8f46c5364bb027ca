#pragma once

// What charts need and the report's tables sum away.

#include "analyzer/report/report.h"

namespace layertrace::closeup {

struct Study {
  Tables report;
  Tables closeups;
};

/// It takes a second pass, since only the report tells which steps are typical or slow.
Study study(Source& source, symbols::Symbolizer& symbolizer, const report::Scope& scope, const Progress& progress);

}  // namespace layertrace::closeup
