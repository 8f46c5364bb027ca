#include "analyzer/derive/facts.h"

#include "analyzer/derive/pass_finder.h"

namespace layertrace::derive {

Facts::Facts(EventBus& bus, const Catalog& catalog, Window window, bool follows_blocks)
    : bus_(bus),
      window_(window),
      tree_(catalog),
      overlaps_(catalog),
      trackers_(bus, tree_, overlaps_, window.from),
      async_io_(bus) {
  if (follows_blocks) ledgers_.emplace(bus);
}

Steps Facts::find_steps(const Preview& preview, Nanos end) {
  const std::size_t known = overlaps_.sorts_found();
  Steps steps = preview_steps(preview, end);
  // Ranges that proved to overlap were nested until then, so the steps must be found again.
  if (overlaps_.sorts_found() != known) return preview_steps(preview, end);
  return steps;
}

Steps Facts::preview_steps(const Preview& preview, Nanos end) {
  EventBus bus;
  RangeTree tree(tree_.catalog());
  RangeTracker ranges(bus, tree, overlaps_, window_.from);
  StepFinder finder(bus, tree);
  PassFinder passes(bus, tree, ranges);
  overlaps_.watch(bus);
  preview(bus);
  ranges.end_process(end);
  return passes.steps(finder.steps());
}

void Facts::begin_process(Steps steps, InferredLayers inferred) {
  trackers_.ranges.use(std::move(inferred));
  for (const Step& step : steps.list) {
    if (step.start >= window_.from) break;
    std::erase_if(steps.earlier, [&](const Step& other) { return other.thread == step.thread; });
    steps.earlier.push_back(step);
  }
  std::erase_if(steps.list, [&](const Step& step) { return step.start < window_.from; });
  steps_ = std::move(steps);
  bus_.publish(steps_);
}

void Facts::end_process(const Process& process) {
  const Nanos end = window_.end_of(process);
  trackers_.end_process(end, end < process.end);
  if (ledgers_) {
    ledgers_->scan.end_process(process, end < process.end);
    ledgers_->heap.end_process();
    ledgers_->device_memory.end_process();
    ledgers_->mappings.end_process();
  }
  async_io_.end_process();
}

}  // namespace layertrace::derive
