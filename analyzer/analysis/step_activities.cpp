#include "analyzer/analysis/step_activities.h"

#include "analyzer/derive/range_roles.h"
#include "analyzer/model/words.h"

namespace layertrace::analysis {

using derive::Role;
using enum Activity;

Activity ActivityNames::of_work(const derive::PlacedWork& placed) {
  // A smaller copy takes as long from pinned memory.
  constexpr std::uint64_t kLargeCopy = 64U << 10U;
  const GpuWork& work = placed.work;
  if (work.kind == WorkKind::kKernel) return placed.is_collective ? kCollective : kKernel;
  const bool is_pageable = work.host_memory == HostMemory::kPageable && work.bytes >= kLargeCopy;
  if (work.direction == CopyDirection::kHostToDevice) return is_pageable ? kPageableUpload : kUpload;
  if (work.direction == CopyDirection::kDeviceToHost) return is_pageable ? kPageableDownload : kDownload;
  return kDeviceCopy;
}

Activity ActivityNames::of_call(NameId function) {
  const auto [entry, is_new] = functions_.try_emplace(function, kCall);
  if (!is_new) return entry->second;
  const std::string& name = context_.catalog[function];
  if (has_any(name, {"Synchronize"})) entry.value() = kSynchronize;
  if (has_any(name, {"ModuleLoad", "LibraryLoad", "cuLink", "GraphInstantiate"})) entry.value() = kCompile;
  return entry->second;
}

Activity ActivityNames::of_range(derive::RangeNodeId node) {
  if (ranges_.size() <= index_of(node)) ranges_.resize(index_of(node) + 1);
  std::optional<Activity>& known = ranges_[index_of(node)];
  if (known) return *known;
  const derive::RangeNode& range = context_.ranges[node];
  switch (range.inference ? Role::kNone : derive::role_of(context_.ranges.domain_of(node), range.name)) {
    case Role::kInput: return known.emplace(kPreprocess);
    case Role::kOutput: return known.emplace(kPostprocess);
    case Role::kCompile: return known.emplace(kCompile);
    default: return known.emplace(kHost);
  }
}

Activity ActivityNames::of_access(const FileAccess& access) const {
  const File& file = context_.catalog[access.file];
  const bool is_channel = file.type == FileType::kPipe || file.type == FileType::kSocket;
  switch (access.action) {
    case FileAction::kRead: return file.is_stored() ? kRead : is_channel ? kReceive : kHost;
    case FileAction::kWrite:
    case FileAction::kFlush:
    case FileAction::kSync: return kWrite;
    default: return kHost;
  }
}

Activity ActivityNames::of_overhead(std::string_view cause) {
  if (cause == "compilation" || cause.ends_with("_loading")) return kDriverCompile;
  // Buffers are flushed by a thread of their own.
  return cause.starts_with("cupti_") && cause != "cupti_buffer_flush" ? kCupti : kHost;
}

}  // namespace layertrace::analysis
