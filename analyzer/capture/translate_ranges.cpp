// Ranges and marks, and the recorder's pauses, which ranges leave out.

#include "analyzer/capture/translate.h"

namespace layertrace::capture {
namespace {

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

void publish(const schema::Stall& record, const Translation& to) {
  if (!schema::is_thread(static_cast<std::uint32_t>(to.moment.thread))) return;  // the shim's own
  to.bus.publish(RecorderStall{to.moment, to.clock.duration(record.duration)});
}

}  // namespace

void add_range_records(Translators& translators) {
  translators
      .add<schema::RangePush, schema::RangePop, schema::RangeStart, schema::RangeEnd, schema::Mark, schema::Stall>(
          [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
