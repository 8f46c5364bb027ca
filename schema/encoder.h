#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "schema/chunk.h"

namespace layertrace::schema {

/// Turns rows into a chunk. It never allocates, so the shim can use it: all its memory is the object, which is large
/// and is touched only as far as the input needs.
class ChunkEncoder {
 public:
  static constexpr std::size_t kMaxWords = 65536;

  /// A chunk whose header still lacks the facts that rows do not hold, and its seal. It lasts until the next call.
  struct Chunk {
    ChunkHeader* header = nullptr;
    std::span<const std::byte> bytes;  // the header and the payload
  };

  // Leaves the buffers untouched.
  ChunkEncoder() {}  // NOLINT(modernize-use-equals-default)

  /// The header is null on failure, as when the rows are none, too many, or not all sound.
  Chunk encode(std::span<const Word> rows);

 private:
  class Builder;

  static constexpr std::size_t kMaxRows = kMaxWords / 2;
  // The rows' bytes, and FlatBuffers' overhead if every kind were present with every field.
  static constexpr std::size_t kPayloadBytes = kMaxWords * sizeof(Word) * 2 + (512U << 10U);
  static constexpr std::size_t kCompressorBytes = 640U << 10U;

  std::size_t compress(std::span<const std::uint8_t> payload, std::span<const std::uint32_t> cuts);

  std::array<std::uint16_t, kMaxRows> starts_;
  std::array<std::uint16_t, kMaxRows> starts_by_kind_;
  std::array<std::uint8_t, kMaxRows> kinds_;
  std::array<Word, kMaxRows> values_;
  alignas(64) std::array<std::uint8_t, kPayloadBytes> payload_;
  alignas(64) std::array<std::byte, kCompressorBytes> compressor_memory_;
  alignas(64) std::array<std::byte, sizeof(ChunkHeader) + kPayloadBytes> output_;
  void* compressor_ = nullptr;  // in `compressor_memory_`
};

}  // namespace layertrace::schema
