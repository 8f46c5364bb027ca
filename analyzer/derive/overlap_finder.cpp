#include "analyzer/derive/overlap_finder.h"

#include <algorithm>
#include <utility>

#include "analyzer/derive/range_names.h"
#include "analyzer/derive/range_tracker.h"

namespace layertrace::derive {

void OverlapFinder::watch(EventBus& bus) {
  open_.clear();
  threads_by_id_.clear();
  crossed_.clear();
  bus.on(this, &OverlapFinder::on_begin);
  bus.on(this, &OverlapFinder::on_end);
  bus.on<EventsLost>([this](const EventsLost& event) { open_.erase(event.thread); });
}

bool* OverlapFinder::sort_of(const RangeBegin& range) {
  bool*& sort = sorts_by_name_[{range.domain, range.name}];
  if (sort == nullptr) {
    std::string pattern = without_call_number(catalog_[range.name]);
    std::erase_if(pattern, [](char letter) { return letter >= '0' && letter <= '9'; });
    sort = &sorts_[{range.domain, pattern}];
  }
  return sort;
}

void OverlapFinder::mark(const Open& range) {
  if (range.overlaps != nullptr && !std::exchange(*range.overlaps, true)) ++found_;
}

void OverlapFinder::on_begin(const RangeBegin& event) {
  std::vector<Open>& open = open_[event.thread];
  if (overlaps(event) || open.size() == RangeTracker::kMaxDepth) return;
  const Open range{event.id, event.domain, event.name, event.id == 0 ? nullptr : sort_of(event)};
  if (event.id != 0) {
    const auto is_same = [&](const Open& other) {
      return other.overlaps == range.overlaps &&
             without_call_number(catalog_[other.name]) == without_call_number(catalog_[range.name]);
    };
    if (std::ranges::any_of(open, is_same)) mark(range);
    threads_by_id_[event.id] = event.thread;
  }
  open.push_back(range);
}

void OverlapFinder::on_end(const RangeEnd& event) {
  if (const auto crossed = crossed_.find(event.id); crossed != crossed_.end()) mark(crossed->second);
  const auto owner = threads_by_id_.find(event.id);
  if (event.id != 0 && owner == threads_by_id_.end()) return;
  std::vector<Open>& open = open_[event.id == 0 ? event.thread : owner->second];
  threads_by_id_.erase(event.id);
  std::erase_if(open, [](const Open& range) { return range.overlaps != nullptr && *range.overlaps; });
  const auto found = std::find_if(open.rbegin(), open.rend(), [&](const Open& range) {
    return range.id == event.id && (event.id != 0 || range.domain == event.domain);
  });
  if (found == open.rend()) return;
  // It crosses every range that began inside it and is still open.
  std::for_each(open.rbegin(), found, [&](const Open& inner) {
    mark(inner.id == 0 ? *found : inner);
    if (inner.id != 0) crossed_[inner.id] = *found;
  });
  open.erase(std::prev(found.base()));
}

}  // namespace layertrace::derive
