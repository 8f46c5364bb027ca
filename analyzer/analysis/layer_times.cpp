#include "analyzer/analysis/layer_times.h"

#include <algorithm>
#include <cmath>

namespace layertrace::analysis {

void Latencies::add(Nanos duration) {
  distribution_.add(duration);
  shortest_ = count_++ == 0 ? duration : std::min(shortest_, duration);
  longest_ = std::max(longest_, duration);
  const double difference = static_cast<double>(duration) - mean_;
  mean_ += difference / static_cast<double>(count_);
  squares_ += difference * (static_cast<double>(duration) - mean_);
}

std::optional<Nanos> Latencies::mean() const {
  return count_ == 0 ? std::nullopt : std::optional<Nanos>(std::llround(mean_));
}

std::optional<Nanos> Latencies::deviation() const {
  if (count_ < 2) return {};
  return std::llround(std::sqrt(squares_ / static_cast<double>(count_ - 1)));
}

std::optional<Nanos> Latencies::percentile(unsigned percent) const {
  if (count_ == 0) return {};
  if (percent == 0 || percent == 100) return percent == 0 ? shortest_ : longest_;
  return std::clamp(distribution_.percentile(percent).value_or(0), shortest_, longest_);
}

LayerTimes::LayerTimes(const Context& context) : context_(context) {
  context.bus.on(this, &LayerTimes::on_range);
  context.bus.on<derive::Steps>([this](const derive::Steps& steps) { steps_ = &steps; });
  context.bus.on<ProcessBegan>([this](const ProcessBegan& event) {
    gpu_followed_until_ = event.process.recorded.gpu ? event.process.gpu.stopped.value_or(Window().to) : -1;
    steps_ = &derive::kNoSteps;
  });
}

/// Totals take the part of a call that lies in the window; percentiles take only whole calls.
void LayerTimes::on_range(const derive::RangeClosed& range) {
  if (!context_.covers(range.end)) return;
  Figures& figures = figures_[range.node];
  const bool whole = range.finished && context_.covers(range.start);
  if (figures.calls++ == 0) figures.first_start = range.start;
  figures.untimed += range.timed ? 0 : 1;
  figures.unfinished += whole ? 0 : 1;
  figures.captured += range.only_captured ? 1 : 0;
  figures.followed_to_gpu += !range.only_captured && range.start <= gpu_followed_until_ ? 1 : 0;
  figures.total += range.total;
  figures.self += range.self;
  if (whole && range.timed) figures.latencies.add(range.total);

  const derive::Phase phase = whole ? phase_of(range) : derive::Phase::kUnknown;
  if (phase == derive::Phase::kUnknown) return;
  InPhase& in_phase = figures.phases[phase];
  ++in_phase.calls;
  if (!range.timed) return;
  in_phase.total = in_phase.total.value_or(0) + range.total;
  in_phase.durations.add(range.total);
}

derive::Phase LayerTimes::phase_of(const derive::RangeClosed& range) const {
  if (steps_->list.empty() || !range.thread || context_.ranges.domain_of(range.node) == kOperatorDomain)
    return derive::Phase::kUnknown;
  const std::optional<std::size_t> index = steps_->find_around(range.start, range.end, *range.thread);
  return index ? steps_->list[*index].phase : derive::Phase::kUnknown;
}

const LayerTimes::Figures* LayerTimes::find(derive::RangeNodeId layer) const {
  const auto found = figures_.find(layer);
  return found == figures_.end() ? nullptr : &found->second;
}

LayerTimes::Figures LayerTimes::take(derive::RangeNodeId layer) {
  const auto found = figures_.find(layer);
  return found == figures_.end() ? Figures() : std::move(found->second);
}

}  // namespace layertrace::analysis
