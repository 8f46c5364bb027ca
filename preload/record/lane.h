#pragma once

#include <atomic>
#include <cstdint>

#include "preload/sys/lock.h"
#include "schema/encoder.h"
#include "schema/row.h"
#include "schema/spool.h"

namespace layertrace::record {

// A lane uses only the start of its block until it proves busy. Compressing has a large fixed cost when the program
// has emptied the processor's caches since the last time, as inference does, so a busy lane should do it seldom.
constexpr std::size_t kBlockBytes = 512U << 10U;
constexpr std::size_t kFirstBlockBytes = 128U << 10U;

constexpr std::uint32_t words_in_block(std::size_t bytes) {
  return (bytes - sizeof(schema::BlockHeader)) / sizeof(schema::Word);
}
static_assert(words_in_block(kBlockBytes) <= schema::ChunkEncoder::kMaxWords);

/// A sequence of records in time order, with one writer at a time, and the spool block that holds its latest.
struct Lane {
  schema::Word* rows() const { return reinterpret_cast<schema::Word*>(block + 1); }
  std::atomic_ref<std::uint32_t> committed_words() const { return std::atomic_ref(block->committed_words); }

  // The writer's.
  schema::BlockHeader* block = nullptr;
  std::uint32_t used_words = 0;
  std::uint32_t capacity_words = words_in_block(kFirstBlockBytes);
  schema::Ticks last_time = 0;
  int calls_until_look = 0;  // these three are the gate's
  int stride = 1;
  schema::Ticks last_look = 0;
  std::uint64_t times_full = 0;
  std::uint64_t spool_offset = 0;  // zero if the block is in plain memory

  // Any thread's, under the mutex: how much of the lane the stream has.
  sys::Mutex drain_mutex;
  std::uint32_t drained_words = 0;
  std::uint64_t drained_records = 0;

  Lane* next = nullptr;
};

}  // namespace layertrace::record
