#pragma once

#include <string>
#include <vector>

#include "analyzer/table/table.h"

namespace layertrace::render {

/// For programs: every digit, no unit, and empty for null. A stack's frames are on lines of their own.
std::string exact_text(const Cell& cell);

/// For people: with a unit, and "-" for null. A stack is the innermost few of the program's own frames.
std::string human_text(const Cell& cell, Unit unit);

/// The indices of the columns that are not null in every row.
std::vector<std::size_t> recorded_columns(const Table& table);

}  // namespace layertrace::render
