#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/ids.h"

namespace layertrace {

/// What a source was able to record of a process, so that a table can tell "none" from "not recorded".
struct Recorded {
  bool heap = false;
  bool mappings = false;
  bool files = false;
  bool ranges = false;
  bool cuda_runtime = false;
  bool gpu = false;           // its work on the GPU, and all of its CUDA calls
  bool host_tensors = false;  // of the heap, at least the blocks that a framework took for tensors
  bool launches = false;      // it may have launches or library calls, whether or not their work was seen
  bool results = true;        // whether each recorded call failed
};

/// Why a program's recording began after the program did, or stopped before it. kSkipped is the reader's doing.
enum class Edge : std::uint8_t { kNone, kSchedule, kRequest, kSizeCap, kSlowOutput, kOverwritten, kSkipped };

/// The part of a program's life that a Process stands for.
struct Stretch {
  Edge began = Edge::kNone;
  Edge ended = Edge::kNone;  // unless it is kNone, the Process's `ending` is unknown
  std::size_t index = 0;     // among those of its program
  bool is_last = true;
  std::uint64_t overwritten_events = 0;  // before it, by the flight recorder
  std::vector<std::string> left_out;     // subjects, by the user's choice

  bool is_late() const { return began != Edge::kNone; }
  bool is_cut() const { return ended != Edge::kNone; }
  bool is_part() const { return is_late() || is_cut(); }
};

/// What a launcher said of a process's place in a distributed job, beside its rank.
struct JobPlace {
  std::string launcher;
  std::optional<std::int64_t> ranks;
  std::optional<std::int64_t> local_rank;
};

/// The wall clock that a process's times come from.
struct WallClock {
  std::uint64_t kernel = 0;  // the same for processes that share the clock; zero if that is not known
  std::optional<bool> is_synchronized;
  std::optional<Nanos> most_error;  // against true time, as the kernel had it from NTP or PTP
  std::optional<Nanos> estimated_error;

  // Against the report's reference clock, if the process's times were moved to agree with that.
  Nanos correction = 0;  // it was ahead by so much
  std::optional<Nanos> corrected_error;
};

/// What is not known is empty or zero.
struct Device {
  std::string name;
  std::string uuid;
  bool used = false;
  std::uint64_t compute_major = 0;
  std::uint64_t compute_minor = 0;
  std::uint64_t multiprocessors = 0;
  std::uint64_t clock_hz = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t memory_bytes_per_s = 0;
};

struct GpuTracing {
  bool initialized = false;      // the CUDA driver is known to have started
  std::string obstacle;          // if the GPU was not recorded: why not, and what to do
  std::optional<Nanos> stopped;  // if that was before the process ended
  std::map<std::uint32_t, Device> devices;
};

struct Thread {
  std::optional<std::int64_t> tid;
  std::string name;
  std::uint64_t events = 0;
  Nanos first_event = 0;
  Nanos last_event = 0;
};

/// One program running in one process: an exec ends it and begins another. So does a pause of the recording.
struct Process {
  enum class Ending { kUnknown, kExit, kExec };

  /// "python3 (pid 12)"
  std::string label() const;
  std::string name() const;

  /// Once it has been played.
  bool may_lack_events() const { return lost_events != 0 || more_may_be_lost; }

  /// Whether it may free blocks and end ranges whose beginnings are not on record.
  bool has_unseen_past() const { return imported || forked || stretch.is_late(); }

  /// Where the kernel takes a range to end, since it maps and unmaps whole pages.
  std::uint64_t page_end(std::uint64_t address, std::uint64_t size) const {
    return (address + size + page_bytes - 1) / page_bytes * page_bytes;
  }

  std::optional<std::int64_t> pid;
  std::optional<std::int64_t> parent_pid;
  std::string host;
  std::string executable;
  std::string command;
  std::optional<std::int64_t> rank;  // in a distributed job
  bool imported = false;      // from another profiler's trace, which shows a stretch of its life and no CUDA memory
  bool forked = false;        // it began with a copy of its parent's memory
  bool follows_exec = false;  // it continues an earlier Process
  std::size_t programs_started = 0;  // by vfork or posix_spawn
  std::uint64_t page_bytes = 4096;
  Nanos start = 0;
  Nanos end = 0;
  Ending ending = Ending::kUnknown;
  std::optional<std::int64_t> exit_status;
  Stretch stretch;
  JobPlace job;
  WallClock clock;
  Recorded recorded;
  std::uint64_t heap_sample_bytes = 0;  // about one block was recorded in so many bytes; zero if all were
  GpuTracing gpu;
  std::map<ThreadId, Thread> threads;
  std::vector<ModuleId> modules;

  // Final once the process has been played.
  std::uint64_t events = 0;
  std::uint64_t lost_events = 0;
  bool more_may_be_lost = false;  // in a number that nothing recorded
};

/// The stretches of one count once.
std::size_t count_processes(const std::set<const Process*>& processes);

}  // namespace layertrace
