#include "analyzer/derive/steps.h"

#include <algorithm>

namespace layertrace::derive {

std::optional<std::size_t> Steps::find(Nanos time, std::optional<ThreadId> thread) const {
  constexpr std::size_t kMostAtOnce = 64;
  std::size_t index = std::ranges::upper_bound(list, time, {}, &Step::start) - list.begin();
  for (std::size_t tried = 0; index-- > 0 && tried < kMostAtOnce; ++tried) {
    const Step& step = list[index];
    const bool is_its_kind = thread ? step.launched && step.thread.value_or(*thread) == *thread : !step.launched;
    if (is_its_kind) return time <= step.end ? std::optional(index) : std::nullopt;
  }
  return {};
}

std::optional<std::size_t> Steps::find_earlier(Nanos time, ThreadId thread) const {
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    const Step& step = earlier[index];
    if (step.start <= time && time <= step.end && step.thread.value_or(thread) == thread) return index;
  }
  return {};
}

std::optional<std::size_t> Steps::find_around(Nanos start, Nanos end, ThreadId thread) const {
  // By its middle, since it may begin as the step before ends.
  const std::optional<std::size_t> index = find(start + (end - start) / 2, thread);
  if (!index) return {};
  const Step& step = list[*index];
  // An inferred step begins at a launch, a little after the ranges around that do.
  const bool is_inside = confidence ? end - start < 2 * step.duration() : step.start <= start && end <= step.end;
  return is_inside ? index : std::nullopt;
}

void Steps::share_if_one_thread() {
  if (std::ranges::any_of(list, [&](const Step& step) { return step.thread != list.front().thread; })) return;
  for (Step& step : list) step.thread.reset();
}

}  // namespace layertrace::derive
