#pragma once

// The identity of an ELF file that has no build id, computed alike by the shim and the analyzer.
//
// The code hash covers the read-only segments, so it can be taken from memory and survives `strip`. The file hash
// covers the file, and so also tells apart builds that differ only in their symbols.

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "schema/hash.h"

namespace layertrace::schema {

constexpr std::uint64_t kFingerprintPiece = 4096;

/// Hashes `size` bytes: all of them up to 2 MiB, and beyond that 64 pieces spread from the first byte to the last.
/// `read(offset, length)` returns the bytes, or null; then the hash is zero.
template <class Read>
std::uint64_t sampled_hash(std::uint64_t size, std::uint64_t seed, Read read) {
  constexpr std::uint64_t kWholeUpTo = 2U << 20U;
  constexpr std::uint64_t kSamples = 64;
  const bool whole = size <= kWholeUpTo;
  const std::uint64_t pieces = whole ? (size + kFingerprintPiece - 1) / kFingerprintPiece : kSamples;
  std::uint64_t hash = hash_bytes(&size, sizeof size, seed);
  for (std::uint64_t piece = 0; piece < pieces; ++piece) {
    const std::uint64_t offset =
        whole ? piece * kFingerprintPiece : (size - kFingerprintPiece) * piece / (kSamples - 1);
    const std::uint64_t length = std::min(kFingerprintPiece, size - offset);
    const void* bytes = read(offset, length);
    if (bytes == nullptr) return 0;
    hash = hash_bytes(bytes, length, hash);
  }
  return hash;
}

/// `read(segment, offset, length)` returns bytes of a segment, or null.
template <class Read>
std::uint64_t code_hash(std::span<const Elf64_Phdr> segments, Read read) {
  std::uint64_t hash = 1;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    // Stripping rewrites the ELF header.
    const std::uint64_t skip =
        segment.p_offset == 0 ? std::min<std::uint64_t>(sizeof(Elf64_Ehdr), segment.p_filesz) : 0;
    hash =
        sampled_hash(segment.p_filesz - skip, hash + segment.p_vaddr,
                     [&](std::uint64_t offset, std::uint64_t length) { return read(segment, skip + offset, length); });
    if (hash == 0) break;
  }
  return hash;
}

}  // namespace layertrace::schema
