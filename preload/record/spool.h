#pragma once

#include <atomic>
#include <cstdint>

#include "preload/record/lane.h"
#include "preload/record/stream.h"
#include "schema/losses.h"
#include "schema/spool.h"

namespace layertrace::record {

/// The blocks that lanes write to: in a mapped file, where they outlive the process, or else in plain memory.
/// In that case the file is just a copy of the header, which is written and read by calls.
class Spool {
 public:
  void create(const sys::SignalsBlocked& blocked, const Stream& stream);

  /// False if there is no memory. Calls must not overlap.
  bool add_block(const sys::SignalsBlocked& blocked, Lane& lane);

  /// For the lane's writer, each time that it has filled its block.
  void widen_if_busy(const sys::SignalsBlocked& blocked, Lane& lane);

  /// Whether every block so far is in the file.
  bool durable() const { return durable_; }

  std::atomic_ref<std::uint64_t> losses(schema::LossCounter counter) const {
    return std::atomic_ref(header_->losses[static_cast<std::size_t>(counter)]);
  }

  /// Says whether the stream has everything. If so, the next image of this process deletes the file.
  void set_redundant(bool redundant);

  void note_failure(int error);
  int output_error() const { return static_cast<int>(std::atomic_ref(header_->output_error).load()); }

  /// Marks the loss counters as final. False if no file has them.
  bool close_losses(const sys::SignalsBlocked& blocked);

  /// Whether the header is mapped, so that another process's write to it is seen at once.
  bool is_shared() const { return header_ != &header_in_memory_; }
  std::uint32_t& gate_word() const { return header_->gate; }

  /// What another process last wrote to the header.
  schema::SwitchRequest request(const sys::SignalsBlocked& blocked);

  /// Tells other processes of the request that is in force.
  void show(const sys::SignalsBlocked& blocked, const schema::SwitchRequest& request);

  /// For a forked child: the newer of those two.
  schema::SwitchRequest latest_request() const;

  /// The same for a new program, from the image before it, whose spool it removes, or else from its parent.
  schema::SwitchRequest take_over_request(const Stream& stream);

  void remove();
  void disown();

  sys::PrivateFile& file() { return file_; }

 private:
  bool save_header(const sys::SignalsBlocked& blocked);

  schema::SpoolHeader* header_ = &header_in_memory_;
  std::atomic<bool> durable_ = false;
  std::atomic<int> wide_blocks_left_ = 32;
  std::uint32_t block_bytes_ = kBlockBytes;
  std::uint64_t file_bytes_ = 0;
  std::atomic<bool> has_file_ = false;
  std::uint32_t shown_gate_ = 0;
  schema::SpoolHeader header_in_memory_{};
  sys::Text other_path_;
  sys::PrivateFile file_;
};

}  // namespace layertrace::record
