// What a thread's own lane says of CUDA: the runtime's hooks, and CUPTI's callbacks.

#include "analyzer/capture/translate.h"
#include "analyzer/model/gpu_events.h"
#include "schema/gpu_records.h"

namespace layertrace::capture {
namespace {

std::optional<Space> space_of(schema::DeviceSpace space) {
  constexpr std::array kSpaces{Space::kDevice, Space::kPinned, Space::kManaged};
  return index_of(space) < kSpaces.size() ? std::optional(kSpaces[index_of(space)]) : std::nullopt;
}

void publish(const schema::CudaCall& record, const Translation& to) {
  to.bus.publish(ApiCall{to.moment, to.ids.names[record.function], to.clock.duration(record.duration),
                         static_cast<std::int64_t>(record.error)});
}

void publish(const schema::KernelLaunch& record, const Translation& to) {
  const auto shape = [](auto... sizes) { return std::array{static_cast<std::uint32_t>(sizes)...}; };
  to.bus.publish(KernelLaunch{to.moment, to.ids.names[record.name], shape(record.grid_x, record.grid_y, record.grid_z),
                              shape(record.block_x, record.block_y, record.block_z), record.shared_bytes,
                              to.ids.callers_of_cuda[record.stack], to.clock.duration(record.duration),
                              record.error != 0});
}

void publish(const schema::CudaCopy& record, const Translation& to) {
  // CopyDirection follows cudaMemcpyKind.
  const auto direction =
      static_cast<CopyDirection>(std::min(record.direction, static_cast<schema::Word>(CopyDirection::kUnspecified)));
  to.bus.publish(CopyCall{to.moment, direction, record.bytes, to.clock.duration(record.duration)});
}

void publish(const schema::Submit& record, const Translation& to) {
  to.bus.publish(Submission{to.moment, record.what == schema::Submitted::kKernel,
                            static_cast<Correlation>(record.correlation), to.ids.callers_of_cuda[record.stack],
                            record.graph});
}

void publish(const schema::GraphChange& record, const Translation& to) {
  using enum schema::GraphEvent;
  switch (record.event) {
    case kCreated:
    case kCaptureBegan: return to.bus.publish(GraphBegan{to.moment, record.event == kCaptureBegan});
    case kCaptureEnded: return to.bus.publish(CaptureEnded{to.moment});
    case kNodeCreated: return to.bus.publish(GraphNodeCreated{to.moment, record.subject, record.other});
    case kNodeCopied: return to.bus.publish(GraphNodeCopied{to.moment, record.subject, record.other});
    case kUpdated: return to.bus.publish(GraphUpdated{to.moment, record.subject, record.other});
    case kDestroyed: return to.bus.publish(GraphDestroyed{to.moment, record.subject});
    case kNodeDestroyed: return to.bus.publish(GraphNodeDestroyed{to.moment, record.subject, record.other});
  }
}

// ---- Memory

void publish(const schema::DeviceAllocate& record, const Translation& to) {
  if (const auto space = space_of(record.space)) {
    to.bus.publish(CudaAllocation{to.moment, *space, record.address, record.size, to.ids.callers_of_cuda[record.stack],
                                  static_cast<std::uint32_t>(record.device), record.context});
  }
}

void publish(const schema::DeviceFree& record, const Translation& to) {
  to.bus.publish(CudaRelease{to.moment, record.address, record.awaits_result == 0});
}

// A free that fails because the runtime or the driver is shutting down is no leak.
void publish(const schema::FreeResult& record, const Translation& to) {
  constexpr schema::Word kShuttingDown = 4;
  to.bus.publish(CudaReleaseResult{to.moment, record.error != 0 && record.error != kShuttingDown});
}

void publish(const schema::DeviceReset& record, const Translation& to) {
  to.bus.publish(DeviceReset{to.moment, static_cast<std::uint32_t>(record.device)});
}

void publish(const schema::ContextDestroy& record, const Translation& to) {
  if (record.context != 0) to.bus.publish(ContextDestroyed{to.moment, record.context});
}

void publish(const schema::PhysicalCreate& record, const Translation& to) {
  if (const auto space = space_of(record.space)) {
    to.bus.publish(
        PhysicalAllocation{to.moment, *space, record.handle, record.size, to.ids.callers_of_cuda[record.stack]});
  }
}

void publish(const schema::PhysicalChange& record, const Translation& to) {
  using enum schema::PhysicalEvent;
  switch (record.event) {
    case kRetain:
    case kRelease: return to.bus.publish(PhysicalHold{to.moment, record.handle, record.event == kRelease});
    case kMap: return to.bus.publish(PhysicalMapping{to.moment, record.handle, record.address});
    case kUnmap: return to.bus.publish(PhysicalUnmapping{to.moment, record.address, record.size});
  }
}

}  // namespace

void add_cuda_records(Translators& translators) {
  translators.add<schema::Submit, schema::CudaCall, schema::KernelLaunch, schema::CudaCopy, schema::GraphChange,
                  schema::DeviceAllocate, schema::DeviceFree, schema::FreeResult, schema::DeviceReset,
                  schema::ContextDestroy, schema::PhysicalCreate, schema::PhysicalChange>(
      [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
