#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <span>

#include "preload/record/dictionary.h"
#include "preload/runtime/volume_table.h"
#include "preload/sys/memory.h"

namespace layertrace::runtime {

struct OpenFile {
  schema::FileId id{};
  bool has_offsets = false;
  bool is_direct = false;
};

/// Which file each descriptor refers to. Events name the file, so they mean the same in any order and any window.
/// A descriptor that no hook saw being made is identified when it is first used.
class DescriptorTable {
 public:
  /// How far a stdio stream's position is explained by recorded calls. The rest is what getc, scanf and their like
  /// moved, most of which no hook can see.
  struct StreamAccount {
    std::atomic<FILE*> stream;  // null if the position may also move for other reasons
    std::atomic<std::int64_t> explained;
    std::atomic<schema::Ticks> last_pause;  // of the recording, when it was last settled
  };

  explicit DescriptorTable(record::Dictionary& dictionary) : dictionary_(dictionary), volumes_(dictionary) {}

  /// No id if the descriptor is not open.
  OpenFile find(int descriptor, sys::Text& scratch) {
    const OpenFile file = peek(descriptor);
    return file.id != schema::FileId{} ? file : identify(descriptor, {}, scratch);
  }

  /// Like `find`, but asks the kernel nothing.
  OpenFile peek(int descriptor) const {
    const std::uint64_t bits = holds(descriptor) ? entries_[descriptor].file.load(std::memory_order_acquire) : 0;
    return {schema::FileId{bits >> 2U}, (bits & 1U) != 0, (bits & 2U) != 0};
  }

  OpenFile identify(int descriptor, std::string_view opened_as, sys::Text& scratch);

  /// The id of a path that could not be opened.
  schema::FileId unopened(std::string_view path);

  void forget(unsigned first, unsigned last);

  void close_accounts();

  VolumeTable& volumes() { return volumes_; }

  /// Null for a descriptor beyond the table.
  StreamAccount* account(int descriptor) { return holds(descriptor) ? &entries_[descriptor].account : nullptr; }

 private:
  struct Entry {
    std::atomic<std::uint64_t> file;
    StreamAccount account;
  };

  bool holds(int descriptor) const { return static_cast<std::size_t>(descriptor) < entries_.size(); }
  schema::FileId intern(schema::File file);

  record::Dictionary& dictionary_;
  VolumeTable volumes_;
  std::span<Entry> entries_ = sys::map_array<Entry>(1U << 16U);  // higher descriptors are identified at each use
  std::atomic<unsigned> highest_known_ = 0;
  sys::WordMap files_{18};
  schema::Word last_file_ = 0;
};

}  // namespace layertrace::runtime
