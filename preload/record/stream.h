#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "preload/record/ring.h"
#include "preload/record/size_budget.h"
#include "preload/record/write_pace.h"
#include "preload/sys/private_file.h"
#include "schema/chunk.h"
#include "schema/switch_records.h"

namespace layertrace::record {

/// Whether an open file has lost its last name.
bool is_deleted(const sys::PrivateFile& file);

/// The file of chunks for one program image. Any thread may append; compression runs in parallel.
class Stream {
 public:
  /// Creates DIRECTORY/HOST-PID-N.ltstream with the lowest free N, and starts the clock. Returns zero or an error.
  int create(std::string_view directory, std::string_view host, int pid);

  /// Call next. `can_share` if files here can be mapped. Returns zero, an error or kCapReached.
  static constexpr int kCapReached = -1;
  int limit(const schema::Choices& choices, bool can_share, const Stream* forked_from);

  /// Encodes rows as one chunk and writes it. Returns zero or an error; after an error nothing more is written.
  int append(const sys::SignalsBlocked& blocked, std::uint32_t lane, std::uint64_t& records_before,
             std::span<const schema::Word> rows);

  /// The name of a file that goes with this stream, or with the one that had the same pid `images_ago`.
  void name(sys::Text& out, std::string_view suffix, unsigned images_ago = 0) const;
  bool has_predecessor() const { return image_ > 0; }

  /// The same for another process of this host.
  void name_of_other(sys::Text& out, int pid, unsigned image, std::string_view suffix) const;

  /// Room is kept under the size cap for a chunk of each lane that has filled a block.
  void add_busy_lane() { ++busy_lanes_; }
  bool is_full() const { return budget_.is_spent(busy_lanes_ * largest_chunk_); }

  /// For how many nanoseconds recording should pause, since writing is slow. It is told once.
  std::uint64_t take_rest() { return rest_ns_.exchange(0); }
  bool wants_pause() const { return rest_ns_ != 0 || is_full(); }

  schema::ClockReading read_clock() const;
  std::uint64_t id() const { return id_; }
  std::uint64_t origin_ticks() const { return origin_ticks_; }
  std::uint64_t origin_monotonic_ns() const { return origin_monotonic_ns_; }
  std::uint64_t origin_unix_ns() const { return origin_unix_ns_; }
  sys::PrivateFile& file() { return file_; }
  sys::PrivateFile& ring_file() { return ring_.file(); }

 private:
  struct Workspace;
  struct WorkspaceSlot {
    sys::Mutex mutex;
    Workspace* workspace = nullptr;
  };

  WorkspaceSlot& lock_workspace(const sys::SignalsBlocked& blocked, std::uint32_t lane);
  int write(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes,
            schema::Ticks compressing);
  int store(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes);

  std::uint64_t origin_ticks_ = 0;
  std::uint64_t origin_monotonic_ns_ = 0;
  std::uint64_t origin_unix_ns_ = 0;
  std::uint64_t id_ = 0;
  unsigned image_ = 0;
  std::array<WorkspaceSlot, 8> workspaces_;

  sys::Mutex end_mutex_;
  std::uint64_t bytes_written_ = 0;
  std::uint64_t calls_written_ = 0;
  int error_ = 0;
  WritePace pace_;
  Ring ring_;

  SizeBudget budget_;
  std::atomic<std::uint64_t> busy_lanes_ = 0;
  std::atomic<std::uint64_t> largest_chunk_ = 0;
  std::atomic<std::uint64_t> rest_ns_ = 0;

  std::size_t directory_size_ = 0;  // these two are of the start of `stem_`
  std::size_t host_end_ = 0;
  sys::Text stem_;
  sys::PrivateFile file_;
};

}  // namespace layertrace::record
