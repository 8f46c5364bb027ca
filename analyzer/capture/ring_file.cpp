#include "analyzer/capture/ring_file.h"

#include <algorithm>

#include "analyzer/capture/chunk_scan.h"

namespace layertrace::capture {
namespace {

/// The writer destroys a header before its payload, so one that is still there vouches for the copy.
bool copy_payload(const InputFile& file, Chunk& chunk) {
  schema::ChunkHeader after{};
  chunk.payload.resize(chunk.header.packed_bytes);
  chunk.file.reset();
  return file.read(chunk.payload_offset, chunk.payload) &&
         file.read_object(chunk.payload_offset - sizeof after, after) && after.magic == chunk.header.magic &&
         after.checksum == chunk.header.checksum;
}

}  // namespace

std::vector<Chunk> read_ring(const InputFile& file, bool may_be_live) {
  std::vector<Chunk> chunks = scan_chunks(file).chunks;
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.header.type != schema::ChunkType::kEvents; });
  if (!may_be_live) return chunks;

  // Newest first, so that if the writer catches up, only the oldest are lost and the rest have no hole.
  std::ranges::sort(chunks, std::greater(), [](const Chunk& chunk) { return chunk.header.clock.ticks; });
  const auto lost = std::ranges::find_if(chunks, [&](Chunk& chunk) { return !copy_payload(file, chunk); });
  chunks.erase(lost, chunks.end());
  return chunks;
}

}  // namespace layertrace::capture
