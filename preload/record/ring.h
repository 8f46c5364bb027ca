#pragma once

#include <cstdint>
#include <span>

#include "preload/sys/private_file.h"
#include "schema/chunk.h"

namespace layertrace::record {

/// The flight recorder's file, of bounded size, where each chunk overwrites the oldest. Calls must not overlap.
///
/// A chunk's header is destroyed before its payload and written after it, so a sound header vouches for its payload,
/// even after a kill and to a reader of the live file.
class Ring {
 public:
  /// The file's path must be set. Returns zero or an error.
  int create(std::uint64_t limit);

  bool exists() const { return limit_ != 0; }
  std::uint64_t file_bytes() const { return file_bytes_; }
  sys::PrivateFile& file() { return file_; }

  /// `header` is the start of `bytes`. Returns zero or an error.
  int write(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes);

 private:
  int wrap(const sys::SignalsBlocked& blocked);

  std::uint64_t limit_ = 0;
  std::uint64_t head_ = 0;
  std::uint64_t file_bytes_ = 0;
  sys::PrivateFile file_;
};

}  // namespace layertrace::record
