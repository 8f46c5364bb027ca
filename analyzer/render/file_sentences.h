#pragma once

// Words for a row of files, file_sets or device_classes.

#include <string>

#include "analyzer/table/table.h"

namespace layertrace::render {

/// What was read, and what was touched of what was mapped; or all that was mapped, if that is not known.
double loaded_bytes(const Table::Row& row);

bool is_mostly_mapped(const Table::Row& row);

/// Of a row of files: as the program spelt it, without its folder.
std::string_view short_name_of(const Table::Row& file);

/// How fast it loaded, and from where.
std::string describe_load(const Table::Row& row, std::string_view name);

// Cells. An estimate begins with "~", and a bound with "<" or ">".
std::string load_time(const Table::Row& row);
std::string load_speed(const Table::Row& row);
std::string touched_text(const Table::Row& row);
std::string storage_text(const Table::Row& row);

}  // namespace layertrace::render
