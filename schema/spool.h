#pragma once

// The spool is a file that the traced process maps and appends rows to: a header page, then one block for each lane.
// What is committed there survives the process, so a leftover spool is read as its stream's tail.

#include <array>
#include <cstddef>
#include <cstdint>

#include "schema/chunk.h"

namespace layertrace::schema {

constexpr std::array<char, 8> kSpoolSignature{'L', 'T', 'S', 'P', 'O', 'O', 'L', '\n'};

/// Of the flight recorder's file, which takes a stream's event chunks.
constexpr std::string_view kRingSuffix = ".ltring";

/// Holds one 64-bit count, of the bytes that a capture's processes have written against its size cap.
constexpr std::string_view kSizeCountName = "size.ltcount";

/// When to record, by CLOCK_REALTIME. A request to stop is one to record from zero until now.
struct SwitchRequest {
  static constexpr std::uint64_t kNever = 1ULL << 63U;

  std::uint64_t asked_ns;  // zero if nothing was
  std::uint64_t from_ns;
  std::uint64_t until_ns;  // zero for the process's own duration
  std::uint64_t is_from_outside;
};

struct SpoolHeader {
  /// Another process writes `request`, and then a nonzero byte to this part of `gate`.
  static constexpr std::uint32_t kBell = 0xFF000000;
  static constexpr std::uint32_t kFull = 1U << 23U;  // the size cap was reached
  static constexpr std::uint32_t kPolls =
      1U << 22U;  // the process does not hear the bell, and reads `request` at intervals

  std::array<char, 8> signature;  // written last
  std::uint32_t version;
  std::uint32_t header_bytes;
  std::uint32_t block_bytes;
  std::uint32_t redundant;  // 1 while the stream holds all that the spool does, as it must before an exec
  std::uint64_t stream;
  std::uint64_t origin_unix_ns;
  ClockReading clock;
  std::array<std::uint64_t, 16> losses;  // by LossCounter

  // Zero in a spool of the first release.
  std::uint32_t gate;              // not zero if the process can be asked; the other bits are its own
  std::uint32_t blocks_in_memory;  // 1 if some are; with none in the file, this header is only a copy
  std::uint32_t output_error;      // Linux's errno, once the stream can no longer be written
  std::uint32_t losses_are_final;  // 1 if the process has since ended, and counted what it could not write
  SwitchRequest in_force;
  SwitchRequest request;
};
static_assert(sizeof(SpoolHeader) == 264);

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
