#pragma once

#include "analyzer/cli/options.h"

namespace layertrace::cli {

void add_export(CLI::App& app, ReportOptions& options);

}  // namespace layertrace::cli
