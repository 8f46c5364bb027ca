#include "analyzer/derive/busy_time.h"

namespace layertrace::derive {
namespace {

constexpr std::ptrdiff_t kKept = 512;

}  // namespace

void BusyTime::add(Nanos start, Nanos end) {
  while (!spans_.empty() && spans_.back().end > start) {
    Span& last = spans_.back();
    Nanos covered = last.busy;
    if (last.start < start) {
      covered = static_cast<Nanos>(static_cast<__int128_t>(last.busy) * (last.end - start) / (last.end - last.start));
      last = {last.start, start, last.busy - covered};
    } else {
      spans_.pop_back();
    }
    total_ -= covered;
  }
  spans_.push_back({start, end, end - start});
  total_ += end - start;
  if (spans_.size() > 2 * kKept) fold_oldest();
}

void BusyTime::fold_oldest() {
  const auto kept = spans_.end() - kKept;
  for (auto span = spans_.begin() + 1; span != kept; ++span) {
    spans_.front().end = span->end;
    spans_.front().busy += span->busy;
  }
  spans_.erase(spans_.begin() + 1, kept);
}

}  // namespace layertrace::derive
