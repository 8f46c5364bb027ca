#pragma once

#include <span>
#include <vector>

#include "analyzer/capture/chunk.h"
#include "analyzer/model/source.h"

namespace layertrace::capture {

std::vector<Chunk> make_symbol_chunks(const SymbolBundle& symbols);

/// Where several chunks know an address, the last that has a name for it holds.
SymbolBundle read_symbol_chunks(std::span<const Chunk> chunks, Diagnostics& diagnostics);

}  // namespace layertrace::capture
