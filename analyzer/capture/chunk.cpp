#include "analyzer/capture/chunk.h"

#include <zstd.h>

#include "analyzer/model/error.h"

namespace layertrace::capture {

PayloadReader::PayloadReader() : decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

std::optional<std::span<const std::byte>> PayloadReader::packed(const Chunk& chunk) {
  if (!chunk.file) return chunk.payload;
  try {
    if (!file_ || file_->path().native() != chunk.file->native()) file_.emplace(*chunk.file);
  } catch (const Error&) {
    return {};  // deleted since it was indexed
  }
  packed_.resize(chunk.header.packed_bytes);
  if (!file_->read(chunk.payload_offset, packed_)) return {};
  return packed_;
}

std::optional<std::span<const std::uint8_t>> PayloadReader::unpacked(const Chunk& chunk) {
  const auto frame = packed(chunk);
  if (!frame) return {};
  unpacked_.resize(chunk.header.unpacked_bytes);
  const std::size_t size = ZSTD_decompressDCtx(static_cast<ZSTD_DCtx*>(decompressor_.get()), unpacked_.data(),
                                               unpacked_.size(), frame->data(), frame->size());
  if (size != unpacked_.size()) return {};
  return unpacked_;
}

}  // namespace layertrace::capture
