#include "analyzer/capture/chunk_scan.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "analyzer/model/error.h"

namespace layertrace::capture {
namespace {

using schema::ChunkHeader;

constexpr std::size_t kFramePrefixBytes = offsetof(ChunkHeader, signature);
constexpr std::size_t kStablePrefixBytes = offsetof(ChunkHeader, type);
constexpr std::size_t kMaxHeaderBytes = 4096;
constexpr std::string_view kSignature(schema::kChunkSignature.data(), schema::kChunkSignature.size());

std::string read_text(const InputFile& file, std::uint64_t offset, std::size_t most) {
  std::string text(std::min<std::uint64_t>(most, file.size() - offset), '\0');
  return file.read(offset, std::as_writable_bytes(std::span(text))) ? text : "";
}

ChunkHeader as_header(std::string_view bytes) {
  ChunkHeader header{.magic = 0, .version = 0};
  std::memcpy(static_cast<void*>(&header), bytes.data(), std::min(bytes.size(), sizeof header));
  return header;
}

bool is_signed(const ChunkHeader& header) {
  return header.magic == schema::kSkippableFrameMagic && header.signature == schema::kChunkSignature;
}

std::optional<ChunkHeader> read_header(const InputFile& file, std::uint64_t offset) {
  std::string bytes = read_text(file, offset, sizeof(ChunkHeader));
  const ChunkHeader header = as_header(bytes);
  const std::size_t size = kFramePrefixBytes + header.frame_bytes;
  if (!is_signed(header) || size < kStablePrefixBytes || size > kMaxHeaderBytes) return {};
  if (size != bytes.size()) bytes = read_text(file, offset, size);
  if (size != bytes.size() || schema::header_checksum(std::as_bytes(std::span(bytes))) != header.checksum) return {};

  if (header.version > schema::kFormatVersion) refuse_version(file, header.version);
  const bool sound = size == sizeof header && header.packed_bytes <= schema::kMaxPayloadBytes &&
                     header.unpacked_bytes <= schema::kMaxPayloadBytes && header.calls <= header.records;
  return sound ? std::optional(header) : std::nullopt;
}

/// The next place after `offset` where a header may begin, or the end of the file.
std::uint64_t next_candidate(const InputFile& file, std::uint64_t offset) {
  constexpr std::size_t kStride = 16U << 10U;
  for (std::uint64_t at = offset + 1 + kFramePrefixBytes; at < file.size(); at += kStride) {
    const std::size_t found = read_text(file, at, kStride + kSignature.size() - 1).find(kSignature);
    if (found != std::string::npos) return at + found - kFramePrefixBytes;
  }
  return file.size();
}

}  // namespace

ChunkScan scan_chunks(const InputFile& file) {
  const auto path = std::make_shared<const std::filesystem::path>(file.path());
  ChunkScan scan;
  for (std::uint64_t offset = 0; offset < file.size();) {
    const std::optional<ChunkHeader> header = read_header(file, offset);
    if (file.size() - offset < sizeof(ChunkHeader) + (header ? header->packed_bytes : 0)) {
      scan.cut_short = true;
      break;
    }
    if (header) {
      scan.chunks.push_back({*header, path, offset + sizeof(ChunkHeader)});
      offset += sizeof(ChunkHeader) + header->packed_bytes;
    } else {
      if (scan.damaged_bytes == 0) scan.first_damage = offset;
      const std::uint64_t next = next_candidate(file, offset);
      scan.damaged_bytes += next - offset;
      offset = next;
    }
  }
  return scan;
}

void refuse_version(const InputFile& file, unsigned version) {
  throw Error("{} has format version {}, and this layertrace reads up to version {}. Use a newer layertrace.",
              file.path().string(), version, schema::kFormatVersion);
}

std::string explain_foreign(const InputFile& file) {
  const std::string start = read_text(file, 0, sizeof(ChunkHeader));
  if (start.empty()) return "it is empty";
  if (const ChunkHeader header = as_header(start); is_signed(header)) {
    if (header.version > schema::kFormatVersion) {
      return fmt::format("it is damaged, or needs a newer layertrace (it claims format version {})", header.version);
    }
    return "it begins like a capture, but is cut short or damaged before the end of its first chunk";
  }
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kFormats{{
      {"\x7f"
       "ELF",
       "a program; run it with `layertrace record -- PROGRAM`"},
      {"\x1f\x8b", "a gzip file; if it holds a capture, unpack it first"},
      {"\x28\xb5\x2f\xfd", "a zstd file; if it holds a capture, unpack it first"},
      {"PK\x03\x04", "a zip file; if it holds a capture, unpack it first"},
      {"SQLite format 3", "an SQLite database"},
      {"PERFILE2", "a perf recording"},
      {"{", "JSON"},
      {"[", "JSON"},
      {"\xef\xbb\xbf", "text"},
  }};
  for (const auto& [magic, name] : kFormats) {
    if (start.starts_with(magic)) return fmt::format("it looks like {}", name);
  }
  return "it is in some other format";
}

}  // namespace layertrace::capture
