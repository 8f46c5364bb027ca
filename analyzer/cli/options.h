#pragma once

// The groups of options that commands share, and the commands that are declared in files of their own.

#include <CLI/CLI.hpp>

#include "analyzer/cli/commands.h"

namespace layertrace::cli {

void add_captures(CLI::App& command, Paths& captures);
CLI::Option* add_symbols(CLI::App& command, Paths& symbols);
void add_output_options(CLI::App& command, ReportOptions& options);
void add_scope_options(CLI::App& command, ReportOptions& options);
void add_peak_options(CLI::App& command, ReportOptions& options);

void add_record(CLI::App& app, RecordOptions& options);

}  // namespace layertrace::cli
