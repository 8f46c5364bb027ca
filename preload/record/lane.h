#pragma once

#include <atomic>
#include <cstdint>

#include "preload/sys/lock.h"
#include "schema/encoder.h"
#include "schema/row.h"
#include "schema/spool.h"

namespace layertrace::record {

constexpr std::size_t kBlockBytes = 128U << 10U;
constexpr std::size_t kBlockWords = (kBlockBytes - sizeof(schema::BlockHeader)) / sizeof(schema::Word);
static_assert(kBlockWords <= schema::ChunkEncoder::kMaxWords);

/// A sequence of records in time order, with one writer at a time, and the spool block that holds its latest.
struct Lane {
  schema::Word* rows() const { return reinterpret_cast<schema::Word*>(block + 1); }
  std::atomic_ref<std::uint32_t> committed_words() const { return std::atomic_ref(block->committed_words); }

  // The writer's.
  schema::BlockHeader* block = nullptr;
  std::uint32_t used_words = 0;
  schema::Ticks last_time = 0;

  // Any thread's, under the mutex: how much of the lane the stream has.
  sys::Mutex drain_mutex;
  std::uint32_t drained_words = 0;
  std::uint64_t drained_records = 0;

  Lane* next = nullptr;
};

}  // namespace layertrace::record
