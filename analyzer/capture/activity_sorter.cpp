#include "analyzer/capture/activity_sorter.h"

#include <algorithm>

namespace layertrace::capture {
namespace {

using schema::Kind;
using schema::Row;

bool has_span(Kind kind) {
  return (kind >= Kind::kActivityCall && kind <= Kind::kGpuSet) || kind == Kind::kSynchronization ||
         kind == Kind::kCudaOverhead;
}

bool is_driver_call(Row row) { return row.kind() == Kind::kActivityCall && row.as<schema::ActivityCall>().driver != 0; }

void ignore(const Chunk& /*chunk*/) {}

}  // namespace

ActivitySorter::ActivitySorter(const Stream& stream, StreamClock clock, Nanos earliest, RowReader& reader,
                               const RowReader::OnDamage& on_damage)
    : clock_(std::move(clock)), earliest_(earliest), reader_(reader) {
  const auto lane = stream.lanes.find(schema::kActivityLane);
  if (lane == stream.lanes.end()) return;
  std::vector<schema::Word> rows;
  for (const Chunk& chunk : lane->second) {
    if (!chunk.may_have(Kind::kCuptiClock) || !reader.load(chunk, rows, ignore)) continue;
    schema::for_each_row(rows, [&](Row row) {
      if (row.kind() != Kind::kCuptiClock) return;
      const auto reading = row.as<schema::CuptiClock>();
      cupti_clock_.add_reading(reading.ns, clock_.time(row.time() - std::min(reading.age, row.time())));
    });
  }
  for (const Chunk& chunk : lane->second) {
    if (!reader.load(chunk, rows, on_damage)) continue;
    Nanos first = kNever;
    schema::for_each_row(rows, [&](Row row) { first = std::min(first, place(row).start); });
    unloaded_.emplace_back(first, &chunk);
  }
  std::ranges::sort(unloaded_, std::greater());
}

CuptiClock::Span ActivitySorter::place(Row row) {
  CuptiClock::Span span{clock_.time(row.time())};
  if (has_span(row.kind())) span = cupti_clock_.place(row.as<schema::CuptiSpan>(), span.start);
  span.start = std::max(span.start, earliest_);
  return span;
}

void ActivitySorter::load(const Chunk& chunk) {
  const auto rows = std::make_shared<std::vector<schema::Word>>();
  reader_.load(chunk, *rows, ignore);
  for (std::size_t at = 0; at < rows->size(); at += Row(&(*rows)[at]).size()) {
    const schema::Word* words = &(*rows)[at];
    loaded_.push({place(Row(words)), {rows, words}});
  }
}

Nanos ActivitySorter::next_time() {
  while (!unloaded_.empty() && (loaded_.empty() || unloaded_.back().first <= loaded_.top().span.start)) {
    load(*unloaded_.back().second);
    unloaded_.pop_back();
  }
  return loaded_.empty() ? kNever : loaded_.top().span.start;
}

ActivitySorter::Item ActivitySorter::take() {
  Item item = loaded_.top();
  loaded_.pop();
  return item;
}

bool ActivitySorter::Later::operator()(const Item& first, const Item& second) const {
  if (first.span.start != second.span.start) return first.span.start > second.span.start;
  if (first.span.duration != second.span.duration) return first.span.duration < second.span.duration;
  return is_driver_call(first.row()) && !is_driver_call(second.row());
}

}  // namespace layertrace::capture
