#pragma once

// Every kind of record in a capture. The codec knows none of them: a record is a kind, a time and 64-bit fields.
//
// Released captures depend on this file. Add kinds, enumerators and trailing fields; never renumber, reorder or reuse.
// A reader takes a field that an older writer lacked as zero, so zero must mean "not recorded" in any new field.

#include <cstdint>

namespace layertrace::schema {

using Word = std::uint64_t;

/// Ticks of the stream's clock. Each chunk header says how they map to nanoseconds.
using Ticks = Word;

// Ids are unique within a stream and count from 1. Zero is "none".
enum class StringId : Word {};
enum class ModuleId : Word {};
enum class LocationId : Word {};
enum class FrameId : Word {};
enum class FileId : Word {};
enum class VolumeId : Word {};

enum class Kind : std::uint8_t {
  // Definitions, all in lane 0.
  kString = 1,
  kProcess,
  kThread,
  kThreadName,
  kModule,
  kModuleContent,
  kLocation,
  kFrame,
  kFile,
  kLoss,
  kNotice,
  kExit,
  kExec,
  kExecFailed,
  kSpawn,
  kGpuTracing,  // see gpu_records.h
  kDevice,
  kDeviceUse,
  kEngineNote,  // see engine_records.h
  kJob,         // see job_records.h
  kHostClock,
  kChoices,  // see switch_records.h
  kSwitch,
  kOutputFailure,
  kVolume = 30,  // see io_records.h
  kDisk,
  kUnfinishedCall = 40,  // see unfinished_records.h

  // Calls: one record for each call that the program made, and for each piece of GPU work.
  kHeapAllocate = 64,
  kHeapFree,
  kMap,
  kUnmap,
  kFileCall,
  kFileCopy,
  kRangePush,
  kRangePop,
  kRangeStart,
  kRangeEnd,
  kMark,
  kCudaCall,
  kActivityCall,  // see gpu_records.h
  kGpuKernel,
  kGpuCopy,
  kGpuSet,
  kScopeBegin,  // see engine_records.h
  kScopeEnd,
  kAsyncSubmit = 88,   // see io_records.h
  kLibraryBegin = 96,  // see library_records.h
  kTensorAllocate,
  kTensorFree,

  // Details of a call that has a record of its own.
  kScopeTensors = 210,  // see engine_records.h
  kScopeWork,
  kScopeWeight,
  kPassTokens,
  kEngineProfile,
  kLostBlock = 215,  // see scan_records.h
  kScanEnd,
  kCpuSample,  // see cpu_records.h
  kCpuSampling,
  kScopeScript = 220,
  kSystemSample = 221,  // see system_records.h
  kStall = 224,
  kHeapMove,
  kMapMove,
  kStreamAdvance,
  kDeviceAllocate,
  kDeviceFree,
  kDeviceReset,
  kKernelLaunch,
  kCudaCopy,
  kCuptiClock,  // see gpu_records.h
  kSynchronization,
  kCudaOverhead,
  kGpuSample,
  kSubmit,
  kGraphChange,
  kContextDestroy,
  kPhysicalCreate,
  kPhysicalChange,
  kToolWork,
  kFreeResult,
  kFetch = 244,  // see io_records.h
  kMappingWatch,
  kMappingLook,
  kAsyncComplete,
  kLibraryEnd = 248,  // see library_records.h
  kGemm,
  kConvolution,
  kAttention,
  kMessage,
  kAsyncBatch = 253,  // see io_records.h
};

constexpr bool is_call(Kind kind) { return kind >= Kind::kHeapAllocate && kind < Kind::kScopeTensors; }

// ---- Definitions

/// Followed by the text.
struct String {
  static constexpr Kind kKind = Kind::kString;
  StringId id;
};

/// What a stream's writer was able to record, so that a reader can tell "none" from "not recorded".
enum Subject : Word {
  kHeap = 1,
  kMappings = 2,
  kFiles = 4,
  kRanges = 8,  // and the scopes of engines
  kCudaRuntime = 16,
  kCudaInjection = 32,
  kLibraries = 64,
  kSamples = 128,  // of the system and the CPU, which have settings of their own
};

struct Process {
  static constexpr Kind kKind = Kind::kProcess;
  Word pid;
  Word parent_pid;
  Word forked;        // 1 if the stream began at a fork, and so with its parent's memory
  Word monotonic_ns;  // CLOCK_MONOTONIC at tick 0
  Word subjects;
  StringId host;
  StringId executable;
  StringId command;  // arguments joined by spaces, secrets masked
  Word page_bytes;   // zero: 4096
};

struct Thread {
  static constexpr Kind kKind = Kind::kThread;
  Word lane;
  Word tid;
};

struct ThreadName {
  static constexpr Kind kKind = Kind::kThreadName;
  Word tid;
  StringId name;
};

struct Module {
  static constexpr Kind kKind = Kind::kModule;
  ModuleId id;
  StringId path;
  StringId build_id;  // in hexadecimal
  Word load_bias;
};

/// The identity of a module that has no build id; see schema/fingerprint.h.
struct ModuleContent {
  static constexpr Kind kKind = Kind::kModuleContent;
  ModuleId module;
  Word code_hash;
  Word file_hash;  // zero if the file could not be read
  Word stripped;
};

struct Location {
  static constexpr Kind kKind = Kind::kLocation;
  LocationId id;
  ModuleId module;
  Word offset;      // an ELF virtual address inside the calling instruction
  StringId symbol;  // the exported function that covers it, mangled
};

/// A node of the tree of stacks. A stack is named by its innermost frame.
struct Frame {
  static constexpr Kind kKind = Kind::kFrame;
  FrameId id;
  FrameId caller;
  LocationId location;  // none: the unwinder stopped here, short of the outermost frame
};

enum class FileType : Word { kNotOpened, kRegular, kDirectory, kPipe, kSocket, kCharacterDevice, kBlockDevice, kOther };

struct File {
  static constexpr Kind kKind = Kind::kFile;
  FileId id;
  StringId path;       // as the kernel resolved it; the program's own spelling if it could not be opened
  StringId opened_as;  // the program's own spelling, where its last part differs
  FileType type;
  Word device;
  Word inode;
  Word size;  // when first seen
  VolumeId volume;
};

/// The running total of a counter in schema/losses.h.
struct Loss {
  static constexpr Kind kKind = Kind::kLoss;
  Word counter;
  Word total;
};

enum class NoticeCode : Word {
  kSpoolInMemory = 1,   // a kill loses the events since the last flush
  kBuiltInAllocator,    // the text names the module that takes malloc ahead of the shim
  kOtherNvtxTool,       // the text names the library that NVTX reports to instead
  kTailFromSpool,       // added by a reader that recovered the end of the stream from its spool
  kOtherCudaTool,       // the text names the library that CUDA loads instead
  kCuptiOff,            // by the user's wish
  kAllocatorName = 20,  // the text is that of the built-in one, if it could be told
  kScanWanted,          // a leak scan is to run at exit
  kScanRefused,         // the text says why
  kCpuWanted,           // stacks are to be sampled
  kCpuRefused,          // the text says why
};

struct Notice {
  static constexpr Kind kKind = Kind::kNotice;
  NoticeCode code;
  StringId text;
};

constexpr std::int64_t kUnknown = -1;

struct Exit {
  static constexpr Kind kKind = Kind::kExit;
  std::int64_t status;  // or kUnknown
};

/// Ends the stream, unless ExecFailed follows.
struct Exec {
  static constexpr Kind kKind = Kind::kExec;
  StringId path;
};

struct ExecFailed {
  static constexpr Kind kKind = Kind::kExecFailed;
  Word error;
};

/// A child, so that a reader can tell if its stream is missing.
struct Spawn {
  static constexpr Kind kKind = Kind::kSpawn;
  Word pid;
  StringId path;  // none for a fork
};

// ---- Memory. A release has the time at which its call began, and an acquisition the time at which it returned.

/// kTensor is an aligned block that PyTorch asked for, to hold a tensor.
enum class HeapFunction : Word { kMalloc, kCalloc, kRealloc, kAligned, kNew, kTensor };

struct HeapAllocate {
  static constexpr Kind kKind = Kind::kHeapAllocate;
  Word address;  // zero if the call failed
  Word size;
  FrameId stack;
  HeapFunction function;
};

struct HeapFree {
  static constexpr Kind kKind = Kind::kHeapFree;
  Word address;
};

/// The release half of a realloc; its HeapAllocate follows.
struct HeapMove {
  static constexpr Kind kKind = Kind::kHeapMove;
  Word address;
};

struct Map {
  static constexpr Kind kKind = Kind::kMap;
  Word address;
  Word length;
  FrameId stack;
  Ticks duration;
  Word error;
  Word remap;  // 1 for mremap, which has no protection
  Word protection;
  Word flags;
  FileId file;  // for mremap, only if it maps more of the file
  Word offset;
  Word growth;  // by so much
};

struct Unmap {
  static constexpr Kind kKind = Kind::kUnmap;
  Word address;
  Word length;
  Word error;
};

/// The release half of an mremap; its Map follows.
struct MapMove {
  static constexpr Kind kKind = Kind::kMapMove;
  Word address;
  Word length;
};

// ---- Files. A record has the time at which its call returned.

enum class FileOperation : Word { kOpen, kClose, kDuplicate, kSync, kRead, kWrite, kStreamRead, kStreamWrite, kFlush };

/// How a read's bytes travel, if not simply through the page cache on the caller's thread.
enum Route : Word {
  kDirect = 1,     // O_DIRECT
  kDelegated = 2,  // other threads may do the work, so its Fetch may be too low
};

struct FileCall {
  static constexpr Kind kKind = Kind::kFileCall;
  FileOperation operation;
  FileId file;
  std::int64_t descriptor;
  std::int64_t offset;  // or kUnknown
  Word request;         // bytes asked for (zero if the call does not say), or the flags of an open
  std::int64_t result;  // bytes moved, a new descriptor, or minus errno
  Ticks duration;
  Word route;
};

/// sendfile, copy_file_range or splice.
struct FileCopy {
  static constexpr Kind kKind = Kind::kFileCopy;
  FileId source;
  std::int64_t source_offset;
  FileId target;
  std::int64_t target_offset;
  Word request;
  std::int64_t result;
  Ticks duration;
};

/// Bytes by which a stdio stream moved outside the recorded calls: through getc, putc, scanf and their inline forms.
struct StreamAdvance {
  static constexpr Kind kKind = Kind::kStreamAdvance;
  FileOperation operation;
  FileId file;
  Word bytes;
};

// ---- NVTX

struct RangePush {
  static constexpr Kind kKind = Kind::kRangePush;
  StringId domain;
  StringId name;
};

struct RangePop {
  static constexpr Kind kKind = Kind::kRangePop;
  StringId domain;
};

struct RangeStart {
  static constexpr Kind kKind = Kind::kRangeStart;
  Word id;
  StringId domain;
  StringId name;
};

struct RangeEnd {
  static constexpr Kind kKind = Kind::kRangeEnd;
  Word id;
};

struct Mark {
  static constexpr Kind kKind = Kind::kMark;
  StringId domain;
  StringId name;
};

// ---- The CUDA runtime. Durations are the host's time in the call.

struct CudaCall {
  static constexpr Kind kKind = Kind::kCudaCall;
  StringId function;
  Word error;  // a cudaError_t
  Ticks duration;
};

enum class DeviceSpace : Word { kDevice, kPinned, kManaged };

struct DeviceAllocate {
  static constexpr Kind kKind = Kind::kDeviceAllocate;
  Word address;
  Word size;
  FrameId stack;
  DeviceSpace space;
  Word device;   // without CUPTI, the thread's last cudaSetDevice
  Word context;  // none without CUPTI, and for a pool's memory, which outlives contexts
};

struct DeviceFree {
  static constexpr Kind kKind = Kind::kDeviceFree;
  Word address;
  Word awaits_result;  // 1 if the thread's next FreeResult says whether it was freed
};

struct DeviceReset {
  static constexpr Kind kKind = Kind::kDeviceReset;
  Word device;
};

struct KernelLaunch {
  static constexpr Kind kKind = Kind::kKernelLaunch;
  StringId name;  // mangled
  Word grid_x, grid_y, grid_z;
  Word block_x, block_y, block_z;
  Word shared_bytes;
  Word stream;
  FrameId stack;
  Word error;
  Ticks duration;
};

struct CudaCopy {
  static constexpr Kind kKind = Kind::kCudaCopy;
  Word direction;  // a cudaMemcpyKind
  Word bytes;
  Ticks duration;
};

// ---- The recorder itself

/// The thread compressed and wrote its records, beginning at this record's time.
struct Stall {
  static constexpr Kind kKind = Kind::kStall;
  Ticks duration;
};

/// From a record with 1 to one with 0, the thread's calls are made for the recorder and not for the program.
/// Such stretches may nest.
struct ToolWork {
  static constexpr Kind kKind = Kind::kToolWork;
  Word begins;
};

}  // namespace layertrace::schema
