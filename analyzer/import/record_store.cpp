#include "analyzer/import/record_store.h"

#include <algorithm>

#include "analyzer/import/numbers.h"
#include "analyzer/model/environment.h"
#include "analyzer/model/error.h"

namespace layertrace::imports {
namespace {

constexpr std::size_t kMostReserved = 1U << 22U;

std::size_t sort_bytes() {
  constexpr std::size_t kDefault = 80U << 20U;
  const std::string text = variable("LAYERTRACE_SORT_BYTES");
  if (text.empty()) return kDefault;
  const std::optional<std::int64_t> bytes = parse_integer(text);
  if (!bytes || *bytes < 0) throw Error("LAYERTRACE_SORT_BYTES needs a number of bytes; got '{}'", text);
  return *bytes;
}

void sort(std::vector<Record>& records) {
  const auto order = [](const Record& first, const Record& second) { return plays_before(first, second); };
  if (!std::ranges::is_sorted(records, order)) std::ranges::stable_sort(records, order);
}

}  // namespace

SortSpace::SortSpace() : limit(std::max<std::size_t>(sort_bytes() / sizeof(Record), 64)) {}

void RecordStore::add(const Record& record) {
  // Pages that are never touched cost nothing, and doubling would copy everything several times.
  if (held_.size() == space_.limit / 64) held_.reserve(std::min(space_.limit, kMostReserved));
  held_.push_back(record);
  // A store that holds next to nothing would only make many short runs.
  if (++space_.held >= space_.limit && held_.size() >= space_.limit / 64) spill();
}

void RecordStore::seal() {
  if (!held_.empty() && (!spilled_.empty() || space_.held > space_.limit / 2)) spill();
  sort(held_);
  held_.shrink_to_fit();
}

void RecordStore::spill() {
  sort(held_);
  if (!space_.file) space_.file.emplace();
  spilled_.push_back({space_.file->append(std::as_bytes(std::span(held_))), held_.size()});
  space_.held -= held_.size();
  held_ = std::vector<Record>();  // another store may be the next to grow
}

RecordCursor::RecordCursor(std::initializer_list<const RecordStore*> stores) {
  for (const RecordStore* store : stores) {
    if (const std::optional<ScratchFile>& file = store->space_.file) {
      const ScratchFile* scratch = &*file;
      for (const RecordStore::Run& run : store->spilled_) lanes_.push_back({{}, scratch, run});
    }
    lanes_.push_back({store->held_});
  }
  for (Lane& lane : lanes_) {
    if (!lane.ready.empty() || lane.refill()) others_.push_back(&lane);
  }
  std::ranges::make_heap(others_, is_later);
}

bool RecordCursor::Lane::refill() {
  constexpr std::size_t kRecordsAtOnce = 2048;
  if (unread.count == 0) return false;
  buffer.resize(std::min(unread.count, kRecordsAtOnce));
  file->read(unread.offset, std::as_writable_bytes(std::span(buffer)));
  unread = {unread.offset + buffer.size() * sizeof(Record), unread.count - buffer.size()};
  ready = buffer;
  return true;
}

bool RecordCursor::is_later(const Lane* first, const Lane* second) {
  return first < second ? plays_before(second->ready.front(), first->ready.front())
                        : !plays_before(first->ready.front(), second->ready.front());
}

const Record* RecordCursor::next() {
  if (current_ != nullptr) {
    current_->ready = current_->ready.subspan(1);
    if (!current_->ready.empty() || current_->refill()) {
      if (others_.empty() || is_later(others_.front(), current_)) return current_->ready.data();
      others_.push_back(current_);
      std::ranges::push_heap(others_, is_later);
    }
    current_ = nullptr;
  }
  if (others_.empty()) return nullptr;
  std::ranges::pop_heap(others_, is_later);
  current_ = others_.back();
  others_.pop_back();
  return current_->ready.data();
}

}  // namespace layertrace::imports
