#include "analyzer/derive/mapping_ledger.h"

namespace layertrace::derive {

MappingLedger::MappingLedger(EventBus& bus) : bus_(bus) {
  bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
  bus.on<Allocation>({Space::kMapped}, [this](const Allocation& event) { on_allocation(event); });
  bus.on<Unmapping>([this](const Unmapping& event) {
    if (!remove(event.time, event.address, event.size)) bus_.publish(UnmatchedRelease{event.time, Space::kMapped});
  });
}

void MappingLedger::on_allocation(const Allocation& event) {
  remove(event.time, event.address, event.size);  // MAP_FIXED replaces what was there
  mappings_[event.address] = {event.address + event.size, event.time, event.stack, event.for_tool};
  if (!event.for_tool) bus_.publish(BlockAllocated{event.time, Space::kMapped, event.stack, event.size, event.thread});
}

bool MappingLedger::remove(Nanos time, std::uint64_t start, std::uint64_t size) {
  const std::uint64_t end = process_->page_end(start, size);
  auto entry = mappings_.upper_bound(start);
  if (entry != mappings_.begin() && std::prev(entry)->second.end > start) --entry;
  bool found = false;
  while (start < end && entry != mappings_.end() && entry->first < end) {
    const auto [first, mapping] = *entry;
    entry = mappings_.erase(entry);
    if (first < start) mappings_[first] = {start, mapping.born, mapping.stack, mapping.for_tool};
    if (mapping.end > end) mappings_[end] = mapping;
    found = true;
    if (mapping.for_tool) continue;
    const int pieces = (first < start ? 1 : 0) + (mapping.end > end ? 1 : 0);
    bus_.publish(BlockReleased{time, Space::kMapped, mapping.stack, std::min(mapping.end, end) - std::max(first, start),
                               mapping.born,
                               pieces == 0 ? BlockReleased::How::kFreed : BlockReleased::How::kPartlyFreed, pieces});
  }
  return found;
}

}  // namespace layertrace::derive
