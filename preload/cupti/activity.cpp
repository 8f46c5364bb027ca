#include "preload/cupti/activity.h"

#include <algorithm>
#include <optional>

#include "preload/cupti/functions.h"
#include "preload/cupti/library.h"
#include "preload/cupti/nvml.h"
#include "preload/cupti/output.h"

namespace layertrace::cupti {
namespace {

using abi::Activity;

template <class Record>
schema::CuptiSpan span_of(const Record& record) {
  return {record.start, static_cast<std::int64_t>(record.end - record.start)};
}

void note_use(abi::U32 device) {
  if (watch_device(device)) record::Dictionary::Writer(output.session().dictionary).define(schema::DeviceUse{device});
}

template <class Record>
schema::GpuPlace place_of(const Record& record) {
  note_use(record.device);
  return {record.device, record.context, record.stream, record.correlation, record.graph_node};
}

/// By content, since a name's address may be reused once its module is unloaded.
schema::StringId intern_name(const char* name) {
  // NVIDIA does not promise that a later version keeps the pointer in its place.
  const bool is_trusted = library.version <= abi::kNewestCheckedVersion;
  if (name == nullptr || (!is_trusted && !sys::is_readable(reinterpret_cast<std::uintptr_t>(name)))) return {};
  return output.intern(name);
}

schema::GpuKernel convert(const abi::Kernel& kernel) {
  const auto& [grid_x, grid_y, grid_z] = kernel.grid;
  const auto& [block_x, block_y, block_z] = kernel.block;
  // clang-format off
  return {span_of(kernel), place_of(kernel), intern_name(kernel.name), grid_x, grid_y, grid_z, block_x, block_y,
          block_z, kernel.registers, kernel.static_shared_bytes, kernel.dynamic_shared_bytes};
  // clang-format on
}

template <class Copy>
schema::GpuCopy convert_copy(const Copy& copy) {
  return {span_of(copy), place_of(copy), copy.bytes, copy.direction, copy.source, copy.target};
}

std::optional<schema::ActivityCall> convert(const abi::Call& call) {
  const bool is_driver = call.kind == Activity::kDriver;
  const abi::Domain domain = is_driver ? abi::Domain::kDriver : abi::Domain::kRuntime;
  if (role_of(domain, call.id) == Role::kGetter) return {};  // an older CUPTI cannot be asked to leave them out
  return schema::ActivityCall{span_of(call), output.intern(library.name_of(domain, call.id)),
                              call.tid,      call.correlation,
                              call.result,   is_driver ? 1U : 0U};
}

void define_device(const abi::Device& device) {
  const Uuid uuid = format_uuid(device.uuid);
  if (device.visible != 0) name_device(device.id, uuid);
  const schema::Device record{device.id,
                              intern_name(device.name),
                              output.intern(uuid.data()),
                              device.visible == 0 ? 1U : 0U,
                              device.compute_major,
                              device.compute_minor,
                              device.multiprocessors,
                              device.clock_khz,
                              device.memory_bytes,
                              device.memory_kilobytes_per_s,
                              device.l2_bytes,
                              device.warps_per_multiprocessor,
                              device.blocks_per_multiprocessor,
                              device.registers_per_multiprocessor,
                              device.shared_bytes_per_multiprocessor};
  record::Dictionary::Writer(output.session().dictionary).define(record);
}

template <class Record>
const Record& as(const abi::Record& record) {
  return reinterpret_cast<const Record&>(record);
}

}  // namespace

void ActivityWriter::add(const abi::Record& record) {
  constexpr abi::U64 kAfterCalls = abi::U64{1} << 63U;
  if (record.kind == Activity::kConcurrentKernel) {
    waiting_[count_++] = {as<abi::Kernel>(record).start | kAfterCalls, &record};
  } else if (record.kind == Activity::kRuntime || record.kind == Activity::kDriver) {
    waiting_[count_++] = {as<abi::Call>(record).start, &record};
  } else {
    write(record);
  }
  if (count_ == waiting_.size()) write_waiting();
}

void ActivityWriter::write_waiting() {
  const auto waiting = std::span(waiting_).first(count_);
  std::ranges::sort(waiting, {}, &Waiting::order);
  for (const Waiting& each : waiting) write(*each.record);
  count_ = 0;
}

void ActivityWriter::write(const abi::Record& record) const {
  const auto append = [this](const auto& converted) { output.write(blocked_, arrival_, converted); };
  switch (record.kind) {
    case Activity::kConcurrentKernel: return append(convert(as<abi::Kernel>(record)));
    case Activity::kCopy: {
      schema::GpuCopy copy = convert_copy(as<abi::Copy>(record));
      if (library.version >= abi::kFirstVersionToCountCopies) copy.count = as<abi::CountedCopy>(record).count;
      return append(copy);
    }
    case Activity::kPeerCopy: return append(convert_copy(as<abi::PeerCopy>(record)));
    case Activity::kSet: {
      const auto& set = as<abi::Set>(record);
      return append(schema::GpuSet{span_of(set), place_of(set), set.bytes});
    }
    case Activity::kDriver:
    case Activity::kRuntime:
      if (const auto call = convert(as<abi::Call>(record))) append(*call);
      return;
    case Activity::kSynchronization: {
      const auto& wait = as<abi::Synchronization>(record);
      return append(schema::Synchronization{span_of(wait), wait.type, wait.correlation});
    }
    case Activity::kOverhead: {
      const auto& overhead = as<abi::Overhead>(record);
      return append(schema::CudaOverhead{span_of(overhead), overhead.cause});
    }
    case Activity::kDevice: return define_device(as<abi::Device>(record));
    case Activity::kContext: return note_use(as<abi::Context>(record).device);
    default: return;
  }
}

}  // namespace layertrace::cupti
