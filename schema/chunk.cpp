#include "schema/chunk.h"

#include "schema/hash.h"

namespace layertrace::schema {

std::uint32_t header_checksum(std::span<const std::byte> frame) {
  const auto covered = frame.subspan(offsetof(ChunkHeader, version));
  return static_cast<std::uint32_t>(hash_bytes(covered.data(), covered.size()));
}

}  // namespace layertrace::schema
