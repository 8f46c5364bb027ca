#include "analyzer/capture/stream.h"

#include <algorithm>

namespace layertrace::capture {

void Stream::sort() {
  for (auto& [lane, chunks] : lanes) {
    std::ranges::stable_sort(chunks, {}, [](const Chunk& chunk) { return chunk.header.records_before; });
    std::uint64_t covered = 0;
    std::erase_if(chunks, [&](const Chunk& chunk) {
      if (chunk.header.records_before < covered) return true;
      covered = chunk.header.records_before + chunk.header.records;
      return false;
    });
  }
}

std::uint64_t Stream::calls_written() const {
  std::uint64_t written = calls_present();
  for (const auto& [lane, chunks] : lanes) {
    for (const Chunk& chunk : chunks) written = std::max(written, chunk.header.calls_before + chunk.header.calls);
  }
  return written;
}

std::uint64_t Stream::calls_present() const {
  std::uint64_t present = 0;
  for (const auto& [lane, chunks] : lanes) {
    for (const Chunk& chunk : chunks) present += chunk.header.calls;
  }
  return present;
}

bool Stream::may_have(schema::Kind kind) const {
  return std::ranges::any_of(lanes, [&](const auto& lane) {
    const auto has_it = [&](const Chunk& chunk) { return chunk.may_have(kind); };
    return lane.first != schema::kDefinitionLane && std::ranges::any_of(lane.second, has_it);
  });
}

bool Stream::has_gaps(bool may_lack_starts) const {
  for (const auto& [lane, chunks] : lanes) {
    std::uint64_t expected =
        may_lack_starts && lane != schema::kDefinitionLane ? chunks.front().header.records_before : 0;
    for (const Chunk& chunk : chunks) {
      if (chunk.header.records_before != expected) return true;
      expected += chunk.header.records;
    }
  }
  return false;
}

}  // namespace layertrace::capture
