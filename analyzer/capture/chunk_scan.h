#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/capture/chunk.h"

namespace layertrace::capture {

/// What a file of chunks holds, learned from its headers alone.
struct ChunkScan {
  std::vector<Chunk> chunks;
  std::uint64_t damaged_bytes = 0;  // skipped on the way to an intact header
  std::uint64_t first_damage = 0;   // an offset, if there are any
  bool cut_short = false;
};

/// Throws Error for a chunk of a newer format.
ChunkScan scan_chunks(const InputFile& file);

/// Throws the Error for a file of a newer format.
[[noreturn]] void refuse_version(const InputFile& file, unsigned version);

/// Says what a file with no intact chunk is instead, as far as its first bytes tell: "it is empty".
std::string explain_foreign(const InputFile& file);

}  // namespace layertrace::capture
