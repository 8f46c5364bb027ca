#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "analyzer/capture/stream.h"
#include "analyzer/model/diagnostics.h"

namespace layertrace::capture {

/// Every intact chunk under some paths, spools included.
struct Inventory {
  std::vector<Stream> streams;  // in order of starting, and none empty
  std::vector<Chunk> symbols;
  std::vector<Chunk> unknown;        // of a later release's types
  std::vector<Diagnostic> problems;  // with files, rather than with streams
};

/// Each path is a capture directory, a packed capture, or one of a directory's files.
/// Throws Error if a path holds nothing that can be read.
Inventory take_inventory(std::span<const std::filesystem::path> paths);

/// Whether a directory has a stream in it.
bool holds_capture(const std::filesystem::path& directory);

}  // namespace layertrace::capture
