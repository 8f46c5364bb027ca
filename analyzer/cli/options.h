#pragma once

// The commands' definitions, and the groups of options that they share.

#include "analyzer/cli/commands.h"
#include "analyzer/cli/definitions.h"

namespace layertrace::cli {

CLI::Option* add_captures(CLI::App& command, Paths& captures);
CLI::Option* add_symbols(CLI::App& command, Paths& symbols);
void add_suppressions(CLI::App& command, Paths& suppressions);
void add_output_options(CLI::App& command, ReportOptions& options, const Words& formats);
void add_scope_options(CLI::App& command, ReportOptions& options);
void add_peak_options(CLI::App& command, ReportOptions& options);

// Each adds commands, which run when they have been parsed. Some leave an exit status.
void add_recording(CLI::App& app);
void add_reports(CLI::App& app, int& status);
void add_diff(CLI::App& app, int& status);
void add_query(CLI::App& app);
void add_export(CLI::App& app);
void add_pack(CLI::App& app);
void add_tables(CLI::App& app);
void add_doctor(CLI::App& app);
void add_setup(CLI::App& app);

}  // namespace layertrace::cli
