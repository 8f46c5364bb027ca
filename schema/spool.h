#pragma once

// The spool is a file that the traced process maps and appends rows to: a header page, then one block for each lane.
// What is committed there survives the process, so a leftover spool is read as its stream's tail.

#include <array>
#include <cstddef>
#include <cstdint>

#include "schema/chunk.h"

namespace layertrace::schema {

constexpr std::array<char, 8> kSpoolSignature{'L', 'T', 'S', 'P', 'O', 'O', 'L', '\n'};

struct SpoolHeader {
  std::array<char, 8> signature;  // written last
  std::uint32_t version;
  std::uint32_t header_bytes;
  std::uint32_t block_bytes;
  std::uint32_t redundant;  // 1 while the stream holds all that the spool does, as it must before an exec
  std::uint64_t stream;
  std::uint64_t origin_unix_ns;
  ClockReading clock;
  std::array<std::uint64_t, 16> losses;  // by LossCounter
};
static_assert(sizeof(SpoolHeader) == 184);

/// The call that a lane's thread is inside. The fields are those of UnfinishedCall, in unfinished_records.h.
struct CallSlot {
  std::uint64_t call;  // zero if there is none; written last
  std::uint64_t subject;
  std::uint64_t began;
};

/// One thread writes a block. It appends whole rows and then publishes `committed_words` with a release store. To
/// reuse the block it first zeroes `committed_words`, so the other fields hold whenever that is not zero.
struct BlockHeader {
  std::uint32_t committed_words;
  std::uint32_t lane;
  std::uint64_t records_before;  // in this lane, before the block's first row
  ClockReading clock;
  CallSlot in_progress;
  std::uint64_t reserved;
};
static_assert(sizeof(BlockHeader) == 64);

}  // namespace layertrace::schema
