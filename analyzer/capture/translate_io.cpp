// What came from storage, and asynchronous requests.

#include "analyzer/capture/translate.h"
#include "analyzer/model/io_events.h"
#include "schema/io_records.h"

namespace layertrace::capture {
namespace {

void publish(const schema::Fetch& record, const Translation& to) {
  to.bus.publish(StorageFetch{to.moment, to.ids.files[record.file], record.bytes});
}

void publish(const schema::MappingWatch& record, const Translation& to) {
  to.bus.publish(MappingWatched{to.moment, to.ids.files[record.file], record.bytes, unless_negative(record.cached)});
}

void publish(const schema::MappingLook& record, const Translation& to) {
  to.bus.publish(MappingLooked{to.moment, to.ids.files[record.file], to.clock.duration(record.duration),
                               record.cause == schema::LookCause::kPopulated, unless_negative(record.touched),
                               record.arrived, record.unexplained_before, record.unexplained});
}

void publish(const schema::AsyncSubmit& record, const Translation& to) {
  AsyncSubmitted event{to.moment,
                       record.queue,
                       record.key,
                       {},
                       to.ids.files[record.file],
                       {},
                       record.request,
                       (record.route & schema::kDirect) != 0,
                       (record.route & schema::kDelegated) != 0};
  if (record.operation == schema::AsyncOperation::kRead) event.action = FileAction::kRead;
  if (record.operation == schema::AsyncOperation::kWrite) event.action = FileAction::kWrite;
  if (record.offset >= 0) event.offset = record.offset;
  to.bus.publish(event);
}

void publish(const schema::AsyncBatch& record, const Translation& to) {
  to.bus.publish(AsyncBatchEnded{to.moment, record.accepted, record.fetched});
}

void publish(const schema::AsyncComplete& record, const Translation& to) {
  to.bus.publish(AsyncCompleted{to.moment, record.queue, record.key, record.result, to.clock.duration(record.doubt)});
}

}  // namespace

void add_io_records(Translators& translators) {
  translators.add<schema::Fetch, schema::MappingWatch, schema::MappingLook, schema::AsyncSubmit, schema::AsyncBatch,
                  schema::AsyncComplete>([](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
