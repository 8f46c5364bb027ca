#pragma once

#include <atomic>

#include "preload/runtime/watched_files.h"
#include "preload/sys/lock.h"

namespace layertrace::runtime {

struct SamplingRound;

/// The kernel's count of bytes read from storage. `whose` is RUSAGE_THREAD or RUSAGE_SELF.
std::uint64_t bytes_fetched(int whose);

/// Follows the program's mappings of files, which page faults read with no call, and records how far they have got.
class MappedFiles {
 public:
  /// Bytes of address space. Each function takes them as the kernel would, rounding the length up.
  struct Addresses {
    std::uintptr_t start;
    std::size_t length;
  };

  /// A place in a watched file, or none.
  struct Place {
    WatchedFile* file = nullptr;
    std::uint64_t offset = 0;
  };

  /// Needs no lock.
  bool is_empty() const { return count_.load(std::memory_order_relaxed) == 0; }

  /// Call before mmap, which may fill the page cache.
  Place prepare(Recording& recording, int descriptor, std::uint64_t offset, std::size_t length);

  /// Call once it is mapped, by a call that began at `entry`.
  void add(Recording& recording, Addresses addresses, Place place, schema::Ticks entry);

  /// Call before a range is unmapped, moved or replaced. Returns what was at its start.
  Place remove(Recording& recording, Addresses addresses);

  /// Returns the file that the range shows, if it shows just one.
  schema::FileId file_at(Addresses addresses);

  /// Call before pages may leave the page tables, or a call fills them.
  void look(Recording& recording, Addresses addresses);

  /// Call after one that has filled them.
  void look_after_populating(Recording& recording, Addresses addresses, schema::Ticks entry, schema::Ticks exit);

  /// Looks at all of them at an ending. Otherwise at the next few, unless that would take over 0.5% of the time.
  void look_in(const SamplingRound& round);

  /// Takes a last look at all of them, and records that those which could still change are no longer watched.
  void stop(Recording& recording);

  void note_evictions(schema::FileId file, int descriptor);

  /// Tells of bytes that are in a Fetch record, and so were not fetched by a page fault.
  void explain(std::uint64_t bytes) { explained_.fetch_add(bytes, std::memory_order_relaxed); }

 private:
  struct View {
    std::uintptr_t start;
    std::uintptr_t end;
    std::uintptr_t origin;  // where the file's first page is, or would be
    WatchedFile* file;
    schema::Ticks last_look;
    std::int64_t unexplained;  // at that time
  };

  class Survey;

  std::int64_t unexplained() const;
  std::span<View> views() const { return memory_.first(count_); }
  std::span<View> views_in(Addresses addresses) const;
  void cut(Addresses addresses);
  bool insert(const View& view);

  sys::Mutex mutex_;
  WatchedFiles files_;
  std::span<View> memory_;  // in order of address, and disjoint
  std::atomic<std::size_t> count_ = 0;
  std::atomic<std::uint64_t> explained_ = 0;
  std::size_t next_routine_view_ = 0;
  schema::Ticks next_routine_time_ = 0;
  std::uint64_t idle_rounds_ = 0;  // since a look last found a change
};

}  // namespace layertrace::runtime
