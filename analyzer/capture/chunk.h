#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analyzer/model/diagnostics.h"
#include "analyzer/model/input_file.h"
#include "schema/chunk.h"

namespace layertrace::capture {

/// A chunk's header, and where its payload is: in a file, or here if it was made by this run.
struct Chunk {
  /// Several kinds share a bit of the header.
  bool may_have(schema::Kind kind) const { return (header.kinds & schema::bit_of(kind)) != 0; }

  schema::ChunkHeader header;
  std::shared_ptr<const std::filesystem::path> file;
  std::uint64_t payload_offset = 0;
  std::vector<std::byte> payload;
};

Chunk make_chunk(schema::ChunkType type, std::span<const std::byte> payload);

/// The code of the one problem that is no error. A problem's chunk holds no severity.
constexpr std::string_view kCutByEnding = "cut_by_ending";

Chunk make_problem_chunk(const Diagnostic& problem);
Diagnostic read_problem_chunk(const Chunk& chunk);

/// Fetches payloads. It keeps one file open, since a capture may have more files than a process may open.
/// What it returns lasts until the next call, and is none if the payload is damaged or gone.
class PayloadReader {
 public:
  PayloadReader();

  std::optional<std::span<const std::byte>> packed(const Chunk& chunk);
  /// Throws Error, as `admit` does.
  std::optional<std::span<const std::uint8_t>> unpacked(const Chunk& chunk);

  /// Notes that the chunk stands for so many bytes. Throws Error once those read here have expanded too far.
  void admit(const Chunk& chunk, std::uint64_t bytes);

 private:
  std::optional<InputFile> file_;
  std::shared_ptr<void> decompressor_;
  std::vector<std::byte> packed_;
  std::vector<std::uint8_t> unpacked_;
  std::map<const Chunk*, std::uint64_t> excesses_;  // so that a chunk which is read again counts once
  std::uint64_t excess_ = 0;
};

}  // namespace layertrace::capture
