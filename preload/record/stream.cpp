#include "preload/record/stream.h"

#include <sys/stat.h>

#include <cerrno>

#include "preload/sys/clock.h"
#include "preload/sys/memory.h"
#include "preload/sys/side_stack.h"
#include "schema/encoder.h"
#include "schema/hash.h"
#include "schema/spool.h"

namespace layertrace::record {

bool is_deleted(const sys::PrivateFile& file) {
  struct stat status {};
  return sys::call(SYS_fstat, file.descriptor(), &status) == 0 && status.st_nlink == 0;
}

struct Stream::Workspace {
  sys::SideStack stack;
  schema::ChunkEncoder encoder;
};

int Stream::create(std::string_view directory, std::string_view host, int pid) {
  const sys::Clock::Reading origin = sys::Clock::read();
  origin_ticks_ = origin.ticks;
  origin_monotonic_ns_ = origin.monotonic_ns;
  origin_unix_ns_ = sys::Clock::unix_ns();

  // Mapped now, so that a program that later exhausts its address space can still be recorded.
  workspaces_[0].workspace = sys::create_unscanned<Workspace>();
  if (workspaces_[0].workspace == nullptr) return ENOMEM;

  directory_size_ = directory.size();
  host_end_ = (stem_ << directory << "/" << host << "-").view().size();
  stem_ << pid << "-";
  for (;; ++image_) {
    name(file_.path(), schema::kStreamSuffix);
    const std::string_view path = file_.path().view();
    if (!path.ends_with(schema::kStreamSuffix)) return ENAMETOOLONG;
    id_ = schema::hash_bytes(path.data(), path.size(), origin_unix_ns_);
    if (const int error = file_.create(); error != EEXIST) return error;
  }
}

int Stream::limit(const schema::Choices& choices, bool can_share, const Stream* forked_from) {
  budget_.limit_to(choices.most_bytes);
  if (forked_from != nullptr) {
    budget_.share_with(forked_from->budget_);
  } else if (choices.most_bytes != 0 && can_share) {
    sys::Text& path = ring_.file().path();  // not yet in use
    budget_.share((path << sys::before(stem_.view(), directory_size_) << "/" << schema::kSizeCountName).c_str());
  }
  if (is_full()) return kCapReached;
  if (choices.kept_bytes == 0) return 0;
  name(ring_.file().path(), schema::kRingSuffix);
  return ring_.create(choices.kept_bytes);
}

void Stream::name_of_other(sys::Text& out, int pid, unsigned image, std::string_view suffix) const {
  out.clear() << sys::before(stem_.view(), host_end_) << pid << "-" << image << suffix;
}

void Stream::name(sys::Text& out, std::string_view suffix, unsigned images_ago) const {
  out.clear() << stem_.view() << image_ - images_ago << suffix;
}

schema::ClockReading Stream::read_clock() const {
  const sys::Clock::Reading now = sys::Clock::read();
  return {now.ticks - origin_ticks_, now.monotonic_ns - origin_monotonic_ns_};
}

int Stream::append(const sys::SignalsBlocked& blocked, std::uint32_t lane, std::uint64_t& records_before,
                   std::span<const schema::Word> rows) {
  WorkspaceSlot& slot = lock_workspace(blocked, lane);
  schema::ChunkEncoder::Chunk chunk;
  const schema::Ticks start = sys::Clock::now();
  slot.workspace->stack.run([&] { chunk = slot.workspace->encoder.encode(rows); });
  int error = EBADMSG;
  if (chunk.header != nullptr) {
    chunk.header->lane = lane;
    chunk.header->records_before = records_before;
    error = write(blocked, *chunk.header, chunk.bytes, sys::Clock::now() - start);
    if (error == 0) records_before += chunk.header->records;
  }
  slot.mutex.unlock();
  return error;
}

Stream::WorkspaceSlot& Stream::lock_workspace(const sys::SignalsBlocked& blocked, std::uint32_t lane) {
  for (WorkspaceSlot& slot : workspaces_) {
    if (!slot.mutex.try_lock(blocked)) continue;
    if (slot.workspace == nullptr) slot.workspace = sys::create_unscanned<Workspace>();
    if (slot.workspace != nullptr) return slot;
    slot.mutex.unlock();
  }
  WorkspaceSlot& shared = workspaces_[lane % workspaces_.size()];
  shared.mutex.lock(blocked);
  if (shared.workspace != nullptr) return shared;
  shared.mutex.unlock();
  workspaces_[0].mutex.lock(blocked);
  return workspaces_[0];
}

int Stream::write(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes,
                  schema::Ticks compressing) {
  header.stream = id_;
  header.origin_unix_ns = origin_unix_ns_;

  const sys::Lock lock(end_mutex_, blocked);
  if (error_ != 0) return error_;
  // Under the lock, so that the oldest chunk of a ring is later than all that it has overwritten.
  header.clock = read_clock();
  header.calls_before = calls_written_;
  schema::seal(header);
  error_ = store(blocked, header, bytes);
  calls_written_ += header.calls;

  const auto to_ns = [&](schema::Ticks ticks) {
    return static_cast<std::int64_t>(static_cast<double>(ticks) * static_cast<double>(header.clock.ns + 1) /
                                     static_cast<double>(header.clock.ticks + 1));
  };
  const schema::Ticks writing = sys::Clock::now() - origin_ticks_ - header.clock.ticks;
  rest_ns_ += pace_.note(static_cast<std::int64_t>(header.clock.ns), to_ns(writing), to_ns(compressing));
  return error_;
}

int Stream::store(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes) {
  const std::uint64_t before = bytes_written_ + ring_.file_bytes();
  const bool goes_round = ring_.exists() && header.lane != schema::kDefinitionLane;
  const int error = goes_round ? ring_.write(blocked, header, bytes) : file_.write(blocked, bytes_written_, bytes);
  if (!goes_round) bytes_written_ += bytes.size();
  budget_.spend(bytes_written_ + ring_.file_bytes() - before);
  largest_chunk_ = std::max(largest_chunk_.load(), bytes.size());
  // The room that was kept is taken now, so that the other processes stop too.
  if (is_full() && !budget_.is_spent(0)) budget_.spend(busy_lanes_ * largest_chunk_);
  // A deleted file would go on filling its disk, where nobody could see or read it.
  return error == 0 && is_deleted(goes_round ? ring_.file() : file_) ? ENOENT : error;
}

}  // namespace layertrace::record
