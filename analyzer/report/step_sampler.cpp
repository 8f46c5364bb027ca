#include "analyzer/report/step_sampler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/layer_path.h"
#include "analyzer/model/demangle.h"

namespace layertrace::report {
namespace {

constexpr std::size_t kMostOfOneKind = 128;

void add(Times& times, std::size_t place, float time) {
  if (times.size() <= place) times.resize(place + 1);
  times[place] += time;
}

}  // namespace

std::string kernel_key(std::string_view name, std::string_view grid, std::string_view block) {
  return fmt::format("{}\n{}\n{}", name, grid, block);
}

std::array<std::string, 3> split_kernel_key(const std::string& key) {
  const std::size_t block = key.rfind('\n');
  const std::size_t grid = key.rfind('\n', block - 1);
  return {key.substr(0, grid), key.substr(grid + 1, block - grid - 1), key.substr(block + 1)};
}

Guest StepSampler::guest() {
  return {.arrive = [this](const analysis::Context& context) { listen(context); }};
}

void StepSampler::listen(const analysis::Context& context) {
  EventBus& bus = context.bus;
  catalog_ = &context.catalog;
  bus.on<ProcessBegan>([this](const ProcessBegan& /*event*/) { steps_.reset(); });
  bus.on(this, &StepSampler::on_steps);
  bus.on(this, &StepSampler::on_work);
  bus.on<derive::RangeClosed>([this](const derive::RangeClosed& range) {
    if (range.thread && range.timed && range.finished)
      on_call({range.start, range.end, static_cast<float>(range.total), range.node, *range.thread});
  });
  bus.on<derive::LayerPath>([this](const derive::LayerPath& layer) {
    if (host_.contains(layer.node)) samples_.host[std::string(layer.path)] = std::move(host_[layer.node]);
    if (gpu_.contains(layer.node)) samples_.gpu[std::string(layer.path)] = std::move(gpu_[layer.node]);
  });
}

void StepSampler::on_steps(const derive::Steps& steps) {
  std::map<std::pair<std::size_t, derive::Phase>, std::vector<std::size_t>> kinds;
  for (std::size_t index = 0; index < steps.list.size(); ++index) {
    const derive::Step& step = steps.list[index];
    if (!step.partial) kinds[{step.pass, step.phase}].push_back(index);
  }
  places_.assign(steps.list.size(), std::nullopt);
  for (const auto& [kind, all] : kinds) {
    // An even stride could fall in with a period of the program's. Runs of one length get the same choice.
    std::minstd_rand random;
    const std::size_t count = std::min(all.size(), kMostOfOneKind);
    for (std::size_t part = 0; part < count; ++part) {
      const std::size_t first = part * all.size() / count;
      const std::size_t index = all[first + random() % ((part + 1) * all.size() / count - first)];
      places_[index] = samples_.steps.size();
      samples_.steps.push_back(earlier_steps_ + index);
    }
  }
  for (auto row = wanted_.lower_bound(earlier_steps_); row != wanted_.end() && *row - earlier_steps_ < places_.size();
       ++row) {
    std::optional<std::size_t>& place = places_[*row - earlier_steps_];
    if (place) continue;
    place = samples_.steps.size();
    samples_.undrawn.insert(*place);
    samples_.steps.push_back(*row);
  }
  earlier_steps_ += steps.list.size();
  steps_ = steps;
  for (; !early_calls_.empty(); early_calls_.pop_front()) on_call(early_calls_.front());
}

void StepSampler::on_call(const Call& call) {
  if (!steps_) return early_calls_.push_back(call);
  const std::optional<std::size_t> index = steps_->find_around(call.start, call.end, call.thread);
  if (!index) return;
  if (const std::optional<std::size_t> place = places_[*index]) add(host_[call.layer], *place, call.total);
}

void StepSampler::on_work(const derive::PlacedWork& placed) {
  const GpuWork& work = placed.work;
  if (work.kind != WorkKind::kKernel || !work.duration || !placed.step) return;
  const std::optional<std::size_t> place = places_[*placed.step];
  if (!place) return;
  add(gpu_[placed.origin.layer], *place, static_cast<float>(*work.duration));
  add(kernels_[{work.name, work.grid, work.block}], *place, static_cast<float>(*work.duration));
}

Samples StepSampler::take() {
  const auto text_of = [](const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); };
  for (const auto& [kernel, times] : kernels_) {
    const auto& [name, grid, block] = kernel;
    Times& merged = samples_.kernels[kernel_key(demangle((*catalog_)[name]), text_of(grid), text_of(block))];
    for (std::size_t place = 0; place < times.size(); ++place) add(merged, place, times[place]);
  }
  return std::move(samples_);
}

}  // namespace layertrace::report
