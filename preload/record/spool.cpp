#include "preload/record/spool.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "preload/record/subjects.h"
#include "preload/sys/memory.h"

namespace layertrace::record {
namespace {

using schema::SpoolHeader;
using schema::SwitchRequest;

SwitchRequest latest_in(const SpoolHeader& header) {
  return header.request.asked_ns > header.in_force.asked_ns ? header.request : header.in_force;
}

/// All zeros if there is no such spool.
SpoolHeader read_header(const sys::Text& path) {
  SpoolHeader header{};
  sys::read_file(path.c_str(), reinterpret_cast<char*>(&header), sizeof header);
  return header.signature == schema::kSpoolSignature && header.version == schema::kFormatVersion ? header
                                                                                                 : SpoolHeader{};
}

}  // namespace

void Spool::create(const sys::SignalsBlocked& blocked, const Stream& stream) {
  stream.name(file_.path(), schema::kSpoolSuffix);
  has_file_ = file_.create() == 0;
  const bool has_page = has_file_ && file_.can_map_safely() && file_.reserve(blocked, 0, sys::page_bytes());
  if (void* page = has_page ? file_.map(blocked, 0, sys::page_bytes()) : nullptr)
    header_ = static_cast<SpoolHeader*>(page);
  durable_ = is_shared();
  header_->header_bytes = file_bytes_ = sys::page_bytes();
  if (durable_ && !sys::PrivateFile::has_no_size_limit()) block_bytes_ = kFirstBlockBytes;
  header_->block_bytes = block_bytes_;
  header_->stream = stream.id();
  header_->origin_unix_ns = stream.origin_unix_ns();
  header_->clock = stream.read_clock();
  header_->blocks_in_memory = durable_ ? 0 : 1;
  header_->gate = kLasting;  // it can be asked from now on, and hears when the gate opens
  header_->version = schema::kFormatVersion;
  std::atomic_thread_fence(std::memory_order_release);
  header_->signature = schema::kSpoolSignature;
  if (is_shared() || (has_file_ && file_.write(blocked, 0, std::as_bytes(std::span(header_, 1))) == 0)) return;
  remove();
  file_.abandon();
}

bool Spool::add_block(const sys::SignalsBlocked& blocked, Lane& lane) {
  const bool has_room = durable_ && file_.reserve(blocked, file_bytes_, kFirstBlockBytes);
  void* block = has_room ? file_.map(blocked, file_bytes_, kBlockBytes) : nullptr;
  if (block != nullptr) {
    lane.spool_offset = file_bytes_;
    file_bytes_ += block_bytes_;
  } else {
    durable_ = false;
    std::atomic_ref(header_->blocks_in_memory).store(1);
    block = sys::map_memory(kBlockBytes);
  }
  sys::keep_from_scan(block, kBlockBytes);
  lane.block = static_cast<schema::BlockHeader*>(block);
  return block != nullptr;
}

void Spool::widen_if_busy(const sys::SignalsBlocked& blocked, Lane& lane) {
  constexpr std::uint64_t kBusy = 16;
  if (++lane.times_full != kBusy || wide_blocks_left_.fetch_sub(1) <= 0) return;
  if (lane.spool_offset == 0 || file_.reserve(blocked, lane.spool_offset, block_bytes_))
    lane.capacity_words = words_in_block(block_bytes_);
}

/// All but the request, which is another process's to write.
bool Spool::save_header(const sys::SignalsBlocked& blocked) {
  if (is_shared()) return true;
  const auto bytes = std::as_bytes(std::span(header_, 1)).first(offsetof(SpoolHeader, request));
  return has_file_ && file_.write(blocked, 0, bytes) == 0;
}

void Spool::set_redundant(bool redundant) {
  std::atomic_ref(header_->redundant).store(redundant ? 1 : 0);
  if (!is_shared()) save_header(sys::SignalsBlocked());
}

void Spool::note_failure(int error) {
  std::atomic_ref(header_->output_error).store(error);
  set_redundant(false);
}

bool Spool::close_losses(const sys::SignalsBlocked& blocked) {
  std::atomic_ref(header_->losses_are_final).store(1);
  return save_header(blocked) && !is_deleted(file_);
}

SwitchRequest Spool::request(const sys::SignalsBlocked& blocked) {
  if (is_shared()) return header_->request;
  SpoolHeader saved{};
  if (file_.read_start(blocked, {reinterpret_cast<char*>(&saved), sizeof saved}) == sizeof saved)
    header_->request = saved.request;
  return header_->request;
}

void Spool::show(const sys::SignalsBlocked& blocked, const SwitchRequest& request) {
  const std::uint32_t gate = std::atomic_ref(header_->gate).load();
  if (std::exchange(shown_gate_, gate) == gate && header_->in_force.asked_ns == request.asked_ns) return;
  header_->in_force = request;
  save_header(blocked);
}

SwitchRequest Spool::latest_request() const { return latest_in(*header_); }

SwitchRequest Spool::take_over_request(const Stream& stream) {
  if (stream.has_predecessor()) {
    stream.name(other_path_, schema::kSpoolSuffix, 1);
    if (const SpoolHeader header = read_header(other_path_); header.redundant == 1) {
      sys::call(SYS_unlinkat, AT_FDCWD, other_path_.c_str(), 0);
      return latest_in(header);
    }
  }
  const auto parent = static_cast<int>(sys::call(SYS_getppid));
  unsigned images = 0;
  for (;; ++images) {
    stream.name_of_other(other_path_, parent, images, schema::kStreamSuffix);
    if (struct stat status{}; !sys::status_of(other_path_.c_str(), status)) break;
  }
  if (images == 0) return {};
  stream.name_of_other(other_path_, parent, images - 1, schema::kSpoolSuffix);
  return latest_in(read_header(other_path_));
}

void Spool::remove() {
  if (has_file_.exchange(false)) file_.remove();
}

void Spool::disown() { has_file_ = false; }

}  // namespace layertrace::record
