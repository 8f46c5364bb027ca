#pragma once

// The tables that SQL can read, as they are known before any source is.

#include "analyzer/table/table.h"

namespace layertrace::query {

/// The report's tables, those of raw events, and the two that list them all. Only those two have rows.
Tables describe_tables();

/// Only those of raw events.
Tables describe_events();

/// Adds the two tables that list the others, and themselves.
void add_listings(Tables& all);

/// Whether the table lists tables or columns, and so needs no source.
bool is_listing(std::string_view table);

}  // namespace layertrace::query
