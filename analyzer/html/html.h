#pragma once

// One file that opens offline: the tables as compressed data, and the page in `page/` that draws them.

#include <optional>
#include <ostream>
#include <span>

#include "analyzer/table/table.h"

namespace layertrace::html {

struct Options {
  std::string_view subject;        // the command, whose view opens first
  std::string_view sort;           // a column that the tables are first ordered by
  std::optional<std::size_t> top;  // for lists; charts get the rows that they need
};

void write_report(std::ostream& out, const Tables& tables, const Tables& closeups, const Options& options);

/// Just these, with no charts.
void write_tables(std::ostream& out, std::span<const Table* const> tables, const Options& options);

void write_diff(std::ostream& out, const Tables& tables, std::optional<std::size_t> top);

}  // namespace layertrace::html
