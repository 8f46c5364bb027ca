#include "preload/record/ring.h"

#include <utility>

namespace layertrace::record {

int Ring::create(std::uint64_t limit) {
  const int error = file_.create();
  if (error == 0) limit_ = limit;
  return error;
}

int Ring::write(const sys::SignalsBlocked& blocked, schema::ChunkHeader& header, std::span<const std::byte> bytes) {
  int error = head_ + bytes.size() > limit_ ? wrap(blocked) : 0;
  const std::uint32_t magic = std::exchange(header.magic, 0);
  if (error == 0) error = file_.write(blocked, head_, bytes);
  header.magic = magic;
  if (error == 0) error = file_.write(blocked, head_, bytes.first(sizeof magic));
  head_ += bytes.size();
  file_bytes_ = std::max(file_bytes_, head_);
  return error;
}

/// Erases what lies beyond the head, which would otherwise outlive the newer chunks at the file's start.
int Ring::wrap(const sys::SignalsBlocked& blocked) {
  static constinit std::array<std::byte, 16U << 10U> zeros{};
  for (std::uint64_t at = std::exchange(head_, 0); at < file_bytes_; at += zeros.size()) {
    const int error = file_.write(blocked, at, std::span(zeros).first(std::min(zeros.size(), file_bytes_ - at)));
    if (error != 0) return error;
  }
  return 0;
}

}  // namespace layertrace::record
