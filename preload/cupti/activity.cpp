#include "preload/cupti/activity.h"

#include <algorithm>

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

abi::Domain domain_of(const abi::Call& call) {
  return call.kind == Activity::kDriver ? abi::Domain::kDriver : abi::Domain::kRuntime;
}

schema::StringId function_of(const abi::Call& call) {
  // Only one process ever writes these, so the ids stay good.
  static constinit std::array<std::array<std::atomic<schema::StringId>, kFunctionIdLimit>, 2> known{};
  const auto ask = [&] { return output.intern(library.name_of(domain_of(call), call.id)); };
  if (call.id >= kFunctionIdLimit) return ask();
  std::atomic<schema::StringId>& name = known[call.kind == Activity::kDriver ? 1 : 0][call.id];
  if (name == schema::StringId{}) name = ask();
  return name;
}

schema::ActivityCall convert(const abi::Call& call, schema::StringId function) {
  return {span_of(call), function, call.tid, call.correlation, call.result, call.kind == Activity::kDriver ? 1U : 0U};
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
    const auto& call = as<abi::Call>(record);
    // An older CUPTI cannot be asked to leave those out.
    if (role_of(domain_of(call), call.id) != Role::kGetter)
      waiting_[count_++] = {call.start, &record, function_of(call)};
  } else {
    write_other(record);
  }
  if (count_ == waiting_.size()) write_waiting();
}

void ActivityWriter::write_waiting() {
  const auto waiting = std::span(waiting_).first(count_);
  std::ranges::sort(waiting, {}, &Waiting::order);
  const Output::Turn turn(output, blocked_);
  for (const Waiting& each : waiting) {
    if (each.record->kind == Activity::kConcurrentKernel) {
      turn.write(arrival_, convert(as<abi::Kernel>(*each.record)));
    } else {
      turn.write(arrival_, convert(as<abi::Call>(*each.record), each.function));
    }
  }
  count_ = 0;
}

void ActivityWriter::write_other(const abi::Record& record) const {
  const auto append = [this](const auto& converted) { output.write(blocked_, arrival_, converted); };
  switch (record.kind) {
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
