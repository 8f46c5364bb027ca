#pragma once

#include "analyzer/structure/stack.h"

namespace layertrace::structure {

/// Moves a run's cuts to where blocks begin, and takes in first and last blocks that differ from the rest.
/// It stays within `room`, and may be left with fewer than two blocks.
Stack settle_edges(Tokens tokens, const Stack& run, Extent room);

/// Adds blocks at either end that are loosely like `unit`.
void take_in_variants(Tokens tokens, Tokens unit, Extent room, Stack& stack);

}  // namespace layertrace::structure
