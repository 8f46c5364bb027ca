#include "analyzer/capture/translate.h"
#include "analyzer/model/scan_events.h"
#include "schema/scan_records.h"

namespace layertrace::capture {
namespace {

void publish(const schema::LostBlock& lost, const Translation& to) {
  static_assert(index_of(schema::ScannedSpace::kGpuTensor) == index_of(AddressLost::Among::kGpuTensors));
  if (lost.space <= schema::ScannedSpace::kGpuTensor)
    to.bus.publish(AddressLost{static_cast<AddressLost::Among>(lost.space), lost.address, lost.indirect == 0});
}

void publish(const schema::ScanEnd& end, const Translation& to) {
  to.bus.publish(ScanEnded{to.moment, end.lost_blocks, end.threads, end.read_bytes, to.clock.duration(end.duration)});
}

}  // namespace

void announce_scan(const Definitions& definitions, const EventBus& bus) {
  if (!definitions.notices.contains(schema::NoticeCode::kScanWanted)) return;
  const auto refusal = definitions.notices.find(schema::NoticeCode::kScanRefused);
  bus.publish(ScanWanted{refusal == definitions.notices.end() ? "" : refusal->second});
}

void add_scan_records(Translators& translators) {
  translators.add<schema::LostBlock, schema::ScanEnd>(
      [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
