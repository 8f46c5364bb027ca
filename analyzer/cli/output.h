#pragma once

// From tables to the file or terminal, and the format, that a command's options name.

#include "analyzer/cli/commands.h"

namespace layertrace::cli {

/// text, json, csv, markdown or html.
std::string format_of(const ReportOptions& options);

bool goes_to_file(const ReportOptions& options);

/// Refuses to write over a capture.
void check_output(const ReportOptions& options);

/// All of them, if there are no names.
std::vector<const Table*> select(const Tables& tables, const std::vector<std::string>& names);

/// For output that has no place to say so itself.
void warn_if_incomplete(const Tables& tables);

/// The page writes to the same stream.
void write_output(const ReportOptions& options, const std::function<void(std::ostream&, render::Page&)>& write);

void write_tables(std::ostream& out, render::Page& page, render::Selection tables, const ReportOptions& options);

}  // namespace layertrace::cli
