#pragma once

#include <functional>

#include "analyzer/report/report.h"

namespace layertrace::analysis {
struct Context;
}

namespace layertrace::report {

/// Hears the events and facts that the analyses hear.
struct Guest {
  /// With less than kTables, most analyses are left out, and the report holds only what diagnostics there are.
  enum class Needs { kTables, kLayerPaths, kEvents };

  Needs needs = Needs::kTables;
  std::function<void(const analysis::Context&)> arrive;  // to subscribe
  std::function<void()> leave;  // after the analyses have finished, while what the context refers to is still there
  bool needs_blocks = true;
};

Tables build_report(Source& source, symbols::Symbolizer& symbolizer, const Scope& scope, const Progress& progress,
                    const Guest& guest);

Tables describe_tables(const Guest& guest);

}  // namespace layertrace::report
