#include "analyzer/capture/translate.h"

#include <array>

#include "analyzer/model/heap_tensor.h"
#include "analyzer/model/io_events.h"
#include "analyzer/model/memory_events.h"
#include "analyzer/onnx/player.h"
#include "schema/heap_sampling.h"

namespace layertrace::capture {
namespace {

using schema::FileOperation;

// ---- Memory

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

// ---- Files

std::optional<FileAccess> access(FileOperation operation, schema::FileId file, std::int64_t offset, std::int64_t result,
                                 const Translation& to) {
  constexpr std::array kActions{FileAction::kOpen, FileAction::kClose, FileAction::kDuplicate,
                                FileAction::kSync, FileAction::kRead,  FileAction::kWrite,
                                FileAction::kRead, FileAction::kWrite, FileAction::kFlush};
  if (static_cast<schema::Word>(operation) >= kActions.size()) return {};
  FileAccess event{to.moment, kActions[static_cast<std::size_t>(operation)], to.ids.files[file]};
  event.failed = result < 0;
  event.through_stdio = operation >= FileOperation::kStreamRead;
  if (!event.failed && (event.action == FileAction::kRead || event.action == FileAction::kWrite)) event.bytes = result;
  if (offset >= 0) event.offset = offset;
  return event;
}

void publish_timed(std::optional<FileAccess> event, schema::Ticks duration, const Translation& to) {
  if (!event) return;
  event->duration = to.clock.duration(duration);
  to.bus.publish(*event);
}

void publish(const schema::FileCall& record, const Translation& to) {
  const std::optional<FileAccess> event = access(record.operation, record.file, record.offset, record.result, to);
  publish_timed(event, record.duration, to);
  if (!event || record.route == 0 || event->bytes == 0) return;
  to.bus.publish(RoutedTransfer{to.moment, event->action, event->file, event->bytes,
                                (record.route & schema::kDirect) != 0, (record.route & schema::kDelegated) != 0,
                                false});
}

void publish(const schema::FileCopy& record, const Translation& to) {
  publish_timed(access(FileOperation::kRead, record.source, record.source_offset, record.result, to), record.duration,
                to);
  publish_timed(access(FileOperation::kWrite, record.target, record.target_offset, record.result, to), record.duration,
                to);
}

void publish(const schema::StreamAdvance& record, const Translation& to) {
  const auto event =
      access(record.operation, record.file, schema::kUnknown, static_cast<std::int64_t>(record.bytes), to);
  if (event) to.bus.publish(*event);
}

// ---- Annotations

void publish(const schema::RangePush& record, const Translation& to) {
  to.bus.publish(RangeBegin{to.moment, to.ids.names[record.domain], to.ids.names[record.name], 0});
}

void publish(const schema::RangePop& record, const Translation& to) {
  to.bus.publish(RangeEnd{to.moment, to.ids.names[record.domain], 0});
}

void publish(const schema::RangeStart& record, const Translation& to) {
  to.bus.publish(RangeBegin{to.moment, to.ids.names[record.domain], to.ids.names[record.name], record.id});
}

void publish(const schema::RangeEnd& record, const Translation& to) {
  if (record.id != 0) to.bus.publish(RangeEnd{to.moment, NameId{}, record.id});
}

void publish(const schema::Mark& record, const Translation& to) {
  to.bus.publish(Mark{to.moment, to.ids.names[record.domain], to.ids.names[record.name]});
}

// ---- The recorder

void publish(const schema::Stall& record, const Translation& to) {
  if (!schema::is_thread(static_cast<std::uint32_t>(to.moment.thread))) return;  // the shim's own
  to.bus.publish(RecorderStall{to.moment, to.clock.duration(record.duration)});
}

using Translator = void (*)(schema::Row, const Translation&);

template <class... Records>
constexpr std::array<Translator, 256> translators_for() {
  std::array<Translator, 256> table{};
  ((table[static_cast<std::size_t>(Records::kKind)] = [](schema::Row row,
                                                         const Translation& to) { publish(row.as<Records>(), to); }),
   ...);
  return table;
}

constexpr auto kTranslators =
    translators_for<schema::HeapAllocate, schema::HeapFree, schema::HeapMove, schema::Map, schema::Unmap,
                    schema::MapMove, schema::FileCall, schema::FileCopy, schema::StreamAdvance, schema::RangePush,
                    schema::RangePop, schema::RangeStart, schema::RangeEnd, schema::Mark, schema::Stall>();

}  // namespace

bool translate(schema::Row row, const Translation& translation) {
  const Translator translator = kTranslators[static_cast<std::size_t>(row.kind())];
  if (translator == nullptr)
    return translate_cuda_record(row, translation) || translate_library_record(row, translation) ||
           translate_engine_record(row, translation) || translate_io_record(row, translation) ||
           translate_scan_record(row, translation) || translate_cpu_record(row, translation) ||
           translate_system_record(row, translation);
  translator(row, translation);
  return true;
}

}  // namespace layertrace::capture
