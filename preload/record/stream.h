#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "preload/sys/private_file.h"
#include "schema/chunk.h"

namespace layertrace::record {

/// The file of chunks for one program image. Any thread may append; compression runs in parallel.
class Stream {
 public:
  /// Creates DIRECTORY/HOST-PID-N.ltstream with the lowest free N, and starts the clock. Returns zero or an error.
  int create(std::string_view directory, std::string_view host, int pid);

  /// Encodes rows as one chunk and writes it. Returns zero or an error; after an error nothing more is written.
  int append(const sys::SignalsBlocked& blocked, std::uint32_t lane, std::uint64_t& records_before,
             std::span<const schema::Word> rows);

  /// The name of a file that goes with this stream, or with the one that had the same pid `images_ago`.
  void name(sys::Text& out, std::string_view suffix, unsigned images_ago = 0) const;
  bool has_predecessor() const { return image_ > 0; }

  schema::ClockReading read_clock() const;
  std::uint64_t id() const { return id_; }
  std::uint64_t origin_ticks() const { return origin_ticks_; }
  std::uint64_t origin_monotonic_ns() const { return origin_monotonic_ns_; }
  std::uint64_t origin_unix_ns() const { return origin_unix_ns_; }
  sys::PrivateFile& file() { return file_; }

 private:
  struct Workspace;
  struct WorkspaceSlot {
    sys::Mutex mutex;
    Workspace* workspace = nullptr;
  };

  WorkspaceSlot& lock_workspace(const sys::SignalsBlocked& blocked, std::uint32_t lane);
  int write(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes);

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

  sys::Text stem_;
  sys::PrivateFile file_;
};

}  // namespace layertrace::record
