#pragma once

// From a command's options to the tables of its captures.

#include <memory>

#include "analyzer/cli/commands.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/report/report.h"
#include "analyzer/symbols/symbolizer.h"

namespace layertrace::cli {

/// Throws Error, which names the option and what it needs.
Nanos parse_time(std::string_view option, std::string_view text, std::string_view needs = "a time");

/// Reads the files that the options name, so that a mistake in one shows before the captures are read.
report::Scope scope_of(const ReportOptions& options);

/// It must outlast its tables, whose stacks it reads.
class OpenInput {
 public:
  OpenInput(const Paths& captures, const ReportOptions& options);

  Tables report(const report::Scope& scope);

  /// For a reader other than the report.
  void read(const std::function<void(Source&, symbols::Symbolizer&, const Progress&)>& reader);

 private:
  ProgressBar bar_;
  std::unique_ptr<Source> source_;
  symbols::Symbolizer symbolizer_;
};

}  // namespace layertrace::cli
