#include "analyzer/closeup/span_log.h"

#include <algorithm>
#include <limits>

namespace layertrace::closeup {
namespace {

constexpr std::size_t kMostSpans = 24'000;
constexpr std::size_t kMostLanes = 1'000;

bool join(Span& run, const Span& span, Nanos grain) {
  const auto is_short = [&](const Span& each) { return each.count > 1 || each.end - each.start < grain; };
  if (!is_short(run) || !is_short(span) || span.start < run.start || span.start - run.end >= grain) return false;
  run.end = std::max(run.end, span.end);
  run.count += span.count;
  run.busy += span.busy;
  run.launch.reset();
  if (run.name != span.name) run.name = {};
  if (run.layer != span.layer) run.layer = {};
  if (std::string_view(run.category) != span.category) run.category = "mixed";
  return true;
}

}  // namespace

void SpanLog::add(const Lane& lane, const Span& span) {
  if (lanes_.size() == kMostLanes && !lanes_.contains(lane)) {
    ++left_out_;
    return;
  }
  std::vector<Span>& spans = lanes_[lane];
  if (grain_ != 0 && !spans.empty() && join(spans.back(), span, grain_)) return;
  spans.push_back(span);
  if (++size_ > kMostSpans) coarsen();
}

void SpanLog::coarsen() {
  for (auto& [lane, spans] : lanes_) std::ranges::stable_sort(spans, {}, &Span::start);
  while (size_ > kMostSpans * 3 / 4 && grain_ < std::numeric_limits<Nanos>::max() / 2) {
    grain_ += grain_ / 4 + 16;
    size_ = 0;
    for (auto& [lane, spans] : lanes_) {
      auto last = spans.begin();
      for (auto next = last + 1; next != spans.end(); ++next) {
        if (!join(*last, *next, grain_)) *++last = *next;
      }
      spans.erase(last + 1, spans.end());
      size_ += spans.size();
    }
  }
}

}  // namespace layertrace::closeup
