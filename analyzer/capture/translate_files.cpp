// Calls on files.

#include <array>

#include "analyzer/capture/translate.h"
#include "analyzer/model/io_events.h"

namespace layertrace::capture {
namespace {

using schema::FileOperation;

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

}  // namespace

void add_file_records(Translators& translators) {
  translators.add<schema::FileCall, schema::FileCopy, schema::StreamAdvance>(
      [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
