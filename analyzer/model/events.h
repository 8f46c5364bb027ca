#pragma once

// What any source tells of a process, in time order across its threads.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "analyzer/model/ids.h"
#include "analyzer/model/process.h"

namespace layertrace {

/// Where and when something happened. A call that takes time happens when it returns; a release, when it begins.
struct Moment {
  Nanos time;
  ThreadId thread;
};

struct ProcessBegan {
  const Process& process;
};

/// Comes after every event of the process, and every fact derived from them.
struct ProcessEnded {
  const Process& process;
};

// ---- Memory

enum class Space : std::uint8_t { kHost, kMapped, kDevice, kPinned, kManaged, kTensor };
inline constexpr std::array kSpaceNames{"host", "mapped", "device", "pinned", "managed", "tensor"};
constexpr bool is_cuda(Space space) { return space >= Space::kDevice && space <= Space::kManaged; }

/// Of host memory, a mapping or a tensor.
struct Allocation : Moment {
  Space space;
  std::uint64_t address;
  std::uint64_t size;
  StackId stack;
  bool for_tool = false;     // CUPTI's or NVML's, which the program would not have had untraced
  std::uint32_t weight = 1;  // how many such blocks it stands for, if the heap was sampled
};

/// Of device, pinned or managed memory, which share one range of addresses.
struct CudaAllocation : Moment {
  Space space;
  std::uint64_t address;
  std::uint64_t size;
  StackId stack;
  std::uint32_t device = 0;
  std::uint64_t context = 0;  // none if it outlives contexts, or that is not known
};

struct FailedAllocation : Moment {
  Space space;
};

struct HostRelease : Moment {
  std::uint64_t address;
};

struct CudaRelease : Moment {
  std::uint64_t address;
  bool is_final = true;
};

/// Of a block that a framework cut from device memory.
struct TensorRelease : Moment {
  std::uint64_t address;
};

/// May cover part of a mapping, or several.
struct Unmapping : Moment {
  std::uint64_t address;
  std::uint64_t size;
};

/// Releases all the CUDA memory that belongs to a device.
struct DeviceReset : Moment {
  std::uint32_t device;
};

// ---- Files

enum class FileAction { kOpen, kClose, kDuplicate, kSync, kRead, kWrite, kFlush, kMap };

struct FileAccess : Moment {
  FileAction action;
  FileId file;
  std::uint64_t bytes = 0;
  std::optional<std::int64_t> offset;
  std::optional<Nanos> duration;  // none for bytes that moved outside any recorded call
  bool failed = false;
  bool through_stdio = false;
};

// ---- Annotations

// The domains of ranges that an engine gives unasked: the parts of a model, and the operators that they call.
inline constexpr std::string_view kModuleDomain = "module";
inline constexpr std::string_view kOperatorDomain = "operator";

struct RangeBegin : Moment {
  NameId domain;
  NameId name;
  std::uint64_t id;  // zero for a range that the same thread's next unmatched RangeEnd in the domain closes
};

struct RangeEnd : Moment {
  NameId domain;
  std::uint64_t id;
};

struct Mark : Moment {
  NameId domain;
  NameId name;
};

// ---- CUDA, as the host sees it

struct ApiCall : Moment {
  NameId function;
  Nanos duration;
  std::int64_t error;
};

/// A launch of which there will be no GpuWork: it failed, or only the host's side was recorded.
struct KernelLaunch : Moment {
  NameId name;  // mangled
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::uint64_t shared_bytes;
  StackId stack;
  Nanos duration;
  bool failed;
};

enum class CopyDirection { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kUnspecified, kPeerToPeer };

/// A copy of which only the host's side was recorded.
struct CopyCall : Moment {
  CopyDirection direction;
  std::uint64_t bytes;
  Nanos duration;
};

// ---- The recorder itself

/// Some of the thread's events are missing from here on.
struct EventsLost : Moment {};

/// The thread did the recorder's work instead of its own.
struct RecorderStall : Moment {
  Nanos duration;
};

/// The same, for a time that is not known beforehand.
struct ToolWork : Moment {
  bool begins;
};

}  // namespace layertrace
