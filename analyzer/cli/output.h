#pragma once

// From tables to the file or terminal, and the format, that a command's options name.

#include <limits>

#include "analyzer/cli/commands.h"

namespace layertrace::cli {

// How many rows are shown if --top does not say.
inline constexpr std::size_t kReadableRows = 50;
inline constexpr std::size_t kAllRows = std::numeric_limits<std::size_t>::max();

/// text, json, csv, markdown or html.
std::string format_of(const ReportOptions& options);

bool goes_to_file(const ReportOptions& options);

/// Refuses to write over a capture.
void check_output(const ReportOptions& options);

std::vector<std::string> names_of(const Tables& tables);

/// All of them, if there are no names.
std::vector<const Table*> select(const Tables& tables, const std::vector<std::string>& names);

/// For output that has no place to say so itself.
void warn_if_incomplete(const Tables& tables);

/// Says what came of --fail-on, and gives the exit status.
int conclude_gate(const std::vector<std::string>& messages, bool held, bool undecided);

/// The page writes to the same stream.
void write_output(const ReportOptions& options, const std::function<void(std::ostream&, render::Page&)>& write);

void write_tables(std::ostream& out, render::Page& page, render::Selection tables, const ReportOptions& options);

}  // namespace layertrace::cli
