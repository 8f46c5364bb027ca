#pragma once

// What the first screen's part on leaks and the page on them share.

#include "analyzer/render/sections.h"

namespace layertrace::render {

/// One sentence, for when nothing grows.
void show_growth_verdict(Page& page, const Tables& tables);

void show_large_rises(Page& page, const Tables& tables);

bool was_scanned(const Tables& tables);

/// The frames that tell most, with a long way through one module cut short.
void show_leak_stack(Page& page, const Table::Row& leak, std::size_t indent);

}  // namespace layertrace::render
