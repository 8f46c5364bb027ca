#include "analyzer/capture/unfinished_calls.h"

#include "analyzer/model/unfinished_call.h"

namespace layertrace::capture {

void announce_unfinished_calls(const Definitions& definitions, StreamClock& clock, const EventBus& bus) {
  using schema::CallClass;
  constexpr std::array kNames{"",      "allocate",  "free", "map",  "unmap", "open",  "",
                              "close", "duplicate", "sync", "read", "write", "flush", "copy"};
  static_assert(kNames.size() == index_of(CallClass::kCopy) + 1);
  const Catalog& catalog = *definitions.catalog;
  for (const auto& [lane, record] : definitions.unfinished_calls) {
    const CallClass what = record.what();
    CallUnfinished call{static_cast<ThreadId>(lane), what <= CallClass::kCopy ? kNames.at(index_of(what)) : ""};
    if (what == CallClass::kOpen || what == CallClass::kNamed) {
      (what == CallClass::kOpen ? call.path : call.call) = catalog[definitions.names[schema::StringId{record.subject}]];
    } else if (what <= CallClass::kCopy) {
      call.path = catalog[catalog[definitions.files[schema::FileId{record.subject}]].path];
    }
    if (record.bytes() != 0) call.bytes = record.bytes();
    if (record.began != 0) call.start = clock.time(record.began);
    bus.publish(call);
  }
}

}  // namespace layertrace::capture
