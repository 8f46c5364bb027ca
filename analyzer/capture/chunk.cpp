#include "analyzer/capture/chunk.h"

#include <zstd.h>

#include <algorithm>
#include <utility>

#include "analyzer/model/error.h"
#include "analyzer/model/input_limits.h"

namespace layertrace::capture {

Chunk make_chunk(schema::ChunkType type, std::span<const std::byte> payload) {
  constexpr int kLevel = 6;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  Chunk chunk;
  chunk.payload.resize(ZSTD_compressBound(payload.size()));
  const std::size_t size =
      ZSTD_compress2(context.get(), chunk.payload.data(), chunk.payload.size(), payload.data(), payload.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  chunk.payload.resize(size);
  chunk.header.type = type;
  chunk.header.packed_bytes = size;
  chunk.header.unpacked_bytes = payload.size();
  schema::seal(chunk.header);
  return chunk;
}

Chunk make_problem_chunk(const Diagnostic& problem) {
  const std::string text = fmt::format("{}\n{}", problem.code, problem.message);
  return make_chunk(schema::ChunkType::kProblem, std::as_bytes(std::span(text)));
}

Diagnostic read_problem_chunk(const Chunk& chunk) {
  constexpr std::size_t kLongest = 64U << 10U;  // two paths and a sentence
  PayloadReader reader;
  std::span<const std::uint8_t> payload;
  if (chunk.header.unpacked_bytes <= kLongest) payload = reader.unpacked(chunk).value_or(payload);
  const auto newline = std::find(payload.begin(), payload.end(), '\n');
  if (newline == payload.end()) return {Severity::kError, "damaged", "A file was damaged before it was packed."};
  const std::string code(payload.begin(), newline);
  return {code == kCutByEnding ? Severity::kInfo : Severity::kError, code, {newline + 1, payload.end()}};
}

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
  admit(chunk, chunk.header.unpacked_bytes);
  unpacked_.resize(chunk.header.unpacked_bytes);
  const std::size_t size = ZSTD_decompressDCtx(static_cast<ZSTD_DCtx*>(decompressor_.get()), unpacked_.data(),
                                               unpacked_.size(), frame->data(), frame->size());
  if (size != unpacked_.size()) return {};
  return unpacked_;
}

void PayloadReader::admit(const Chunk& chunk, std::uint64_t bytes) {
  const std::uint64_t excess = excess_of(sizeof chunk.header + chunk.header.packed_bytes, bytes);
  if (excess == 0) return;
  std::uint64_t& counted = excesses_[&chunk];
  if (excess > counted) excess_ += excess - std::exchange(counted, excess);
  kExcessBytes.enforce(excess_, chunk.file ? std::string_view(chunk.file->native()) : "the capture");
}

}  // namespace layertrace::capture
