#pragma once

// Writing captures. Both functions throw Error, and leave no partial file behind.

#include <filesystem>

#include "analyzer/capture/inventory.h"
#include "analyzer/model/source.h"

namespace layertrace::capture {

/// Writes one file that holds the inventory's streams and these symbols.
void write_packed(const Inventory& inventory, const SymbolBundle& symbols, const std::filesystem::path& path,
                  const Progress& progress);

/// Adds symbols to a capture directory.
void embed_symbols(const SymbolBundle& symbols, const std::filesystem::path& directory);

}  // namespace layertrace::capture
