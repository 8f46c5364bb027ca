#pragma once

// The sums that are kept alike for a file, a set of shards and a class of device.

#include <map>
#include <vector>

#include "analyzer/analysis/files_pattern.h"
#include "analyzer/derive/busy_time.h"
#include "analyzer/derive/distribution.h"
#include "analyzer/model/io_events.h"

namespace layertrace::analysis {

/// A union of intervals within each process, summed over processes.
class ProcessTime {
 public:
  void add(Nanos end, Nanos duration) { current_.add(end - duration, end); }
  void next_process() {
    earlier_ = total();
    current_ = {};
  }
  Nanos total() const { return earlier_ + current_.total(); }

 private:
  Nanos earlier_ = 0;
  derive::BusyTime current_;
};

/// How many calls moved each number of bytes. Once there are many sizes, new ones are rounded down by up to 6%.
class SizeCounts {
 public:
  struct Sum {
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
  };

  void add(std::uint64_t bytes);
  std::optional<std::uint64_t> median() const;

  /// By the power of two that each size is at least, and under twice.
  std::map<std::uint64_t, Sum> by_power_of_two() const;

 private:
  std::map<std::uint64_t, Sum> sums_;
};

/// Bytes over time, in at most kMostBins, whose width doubles as needed.
class Timeline {
 public:
  enum Series : std::uint8_t { kRead, kWritten, kTouched };
  using Bin = std::array<std::uint64_t, 3>;
  static constexpr Nanos kMostBins = 32;

  /// The bytes are spread evenly over the duration.
  void add(Series series, Nanos end, Nanos duration, std::uint64_t bytes);

  const std::vector<Bin>& bins() const { return bins_; }
  Nanos width() const { return Nanos{1} << shift_; }
  Nanos start_of(std::size_t bin) const { return (first_ + static_cast<Nanos>(bin)) << shift_; }

 private:
  void make_room(Nanos start, Nanos end);

  std::vector<Bin> bins_;
  Nanos first_ = 0;  // in widths
  int shift_ = 16;
};

/// One direction.
struct Flow {
  void add(const FileAccess& access, std::optional<Continuity::Step> step);

  /// None where a noticeable part of the bytes moved outside any timed call.
  std::optional<double> bytes_per_second() const;

  /// "sequential", "random" or "mixed"; empty if too few calls tell.
  std::string_view pattern() const;

  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t stdio_bytes = 0;
  std::uint64_t direct_bytes = 0;
  std::uint64_t async_bytes = 0;
  std::uint64_t untimed_bytes = 0;
  std::uint64_t placed_calls = 0;  // those with an offset
  std::uint64_t jumps = 0;
  std::uint64_t scattered = 0;
  ProcessTime busy;
  derive::Distribution latency;
  SizeCounts sizes;
};

/// How the pages of mappings came in.
struct PageLoad {
  void add(const MappingLooked& look);

  /// Whether calls brought nearly all of them in, so that their time is known.
  bool is_timed() const { return populated != 0 && populated >= touched - touched / 10; }
  Nanos time() const { return is_timed() ? populating.total() : growing.total(); }
  std::uint64_t bytes() const { return is_timed() ? populated : touched; }

  std::uint64_t touched = 0;
  std::uint64_t populated = 0;
  ProcessTime growing;
  ProcessTime populating;
};

struct Traffic {
  /// Call before adding anything.
  void enter(const Process* process);

  /// `again` is how many of a read's bytes had been read before, if that is known.
  void add(const FileAccess& access, std::optional<Continuity::Step> step, std::optional<std::uint64_t> again);
  void add(const RoutedTransfer& transfer);
  void add(const MappingLooked& look);

  void note_loading(Nanos end, Nanos duration);

  std::optional<std::uint64_t> reread_bytes() const;
  std::uint64_t moved_bytes() const { return reads.bytes + writes.bytes + mapped_bytes; }

  Flow reads;
  Flow writes;
  PageLoad pages;
  Timeline timeline;
  std::optional<std::pair<Nanos, Nanos>> loading;  // from the first read or page to the last, in any process
  std::uint64_t opens = 0;
  std::uint64_t errors = 0;
  std::uint64_t syncs = 0;
  Nanos sync_time = 0;
  std::uint64_t mapped_bytes = 0;
  Nanos map_time = 0;
  std::uint64_t reread = 0;
  std::uint64_t maybe_reread = 0;
  const Process* latest_process = nullptr;
};

}  // namespace layertrace::analysis
