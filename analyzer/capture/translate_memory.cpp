// The heap and mappings.

#include "analyzer/capture/translate.h"
#include "analyzer/model/heap_tensor.h"
#include "analyzer/model/memory_events.h"
#include "analyzer/onnx/player.h"
#include "schema/heap_sampling.h"

namespace layertrace::capture {
namespace {

/// CUPTI also works on threads of its own, and inside the program's CUDA calls.
bool is_for_tool(schema::FrameId stack, const Translation& to) { return to.for_tool || to.ids.through_cupti[stack]; }

/// Field by field: one wide load of what was just written in two would stall, and the heap's calls are many.
Moment moment_of(const Translation& to) { return {to.moment.time, to.moment.thread}; }

void publish(const schema::HeapAllocate& record, const Translation& to) {
  if (record.address == 0) return to.bus.publish(FailedAllocation{to.moment, Space::kHost});
  const StackId stack = to.ids.stacks[record.stack];
  if (record.function == schema::HeapFunction::kTensor)
    return to.bus.publish(
        HeapTensor{{to.moment, Space::kTensor, record.address, record.size, stack, is_for_tool(record.stack, to)}});
  // Tensors are aligned, and nothing of the profiler's is.
  const bool is_profilers = to.onnx != nullptr && record.function != schema::HeapFunction::kAligned &&
                            to.onnx->is_profilers(to.moment.thread, stack, record.size);
  to.bus.publish(Allocation{moment_of(to), Space::kHost, record.address, record.size, stack,
                            is_profilers || is_for_tool(record.stack, to),
                            schema::weight_of_sample(record.size, to.heap_sample_bytes)});
}

void publish(const schema::HeapFree& record, const Translation& to) {
  to.bus.publish(HostRelease{moment_of(to), record.address});
}

void publish(const schema::HeapMove& record, const Translation& to) {
  to.bus.publish(HostRelease{to.moment, record.address});
}

MappingBacked::Backing backing_of(const schema::Map& record) {
  using enum MappingBacked::Backing;
  // Linux's numbers, which need not be this machine's.
  constexpr schema::Word kTypeAndAnonymous = 0x2F;
  constexpr schema::Word kPrivateAndAnonymous = 0x22;
  if (record.remap != 0) return kAsBefore;
  if ((record.flags & kTypeAndAnonymous) != kPrivateAndAnonymous) return kOther;
  return record.protection == 0 ? kNothing : kAnonymous;
}

void publish(const schema::Map& record, const Translation& to) {
  const bool failed = record.error != 0;
  if (record.file != schema::FileId{} && to.shows_files && !is_for_tool(record.stack, to)) {
    const std::uint64_t length = record.remap != 0 ? record.growth : record.length;
    to.bus.publish(FileAccess{to.moment, FileAction::kMap, to.ids.files[record.file], failed ? 0 : length,
                              static_cast<std::int64_t>(record.offset), to.clock.duration(record.duration), failed});
  }
  if (!to.shows_mappings) return;
  if (failed) return to.bus.publish(FailedAllocation{to.moment, Space::kMapped});
  to.bus.publish(Allocation{to.moment, Space::kMapped, record.address, record.length, to.ids.stacks[record.stack],
                            is_for_tool(record.stack, to)});
  if (!is_for_tool(record.stack, to))
    to.bus.publish(MappingBacked{to.moment, record.address, record.length, backing_of(record)});
}

void publish(const schema::Unmap& record, const Translation& to) {
  if (record.error == 0 && to.shows_mappings) to.bus.publish(Unmapping{to.moment, record.address, record.length});
}

void publish(const schema::MapMove& record, const Translation& to) {
  if (to.shows_mappings) to.bus.publish(Unmapping{to.moment, record.address, record.length});
}

}  // namespace

void add_memory_records(Translators& translators) {
  translators
      .add<schema::HeapAllocate, schema::HeapFree, schema::HeapMove, schema::Map, schema::Unmap, schema::MapMove>(
          [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
