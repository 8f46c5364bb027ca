#include "analyzer/analysis/layer_gpu_work.h"

namespace layertrace::analysis {

LayerGpuWork::LayerGpuWork(const Context& context) : context_(context), sums_(context.ranges) {
  context.bus.on(this, &LayerGpuWork::on_work);
  context.bus.on<derive::LayerReplayed>([this](const derive::LayerReplayed& replay) {
    if (!context_.covers(replay.time)) return;
    Figures& figures = sums_.own(replay.layer);
    if (figures.replays++ == 0) figures.first_replay = replay.time;
  });
  context.bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) {
    sums_.change_all([](Figures& figures) {
      figures.busy.restart();
      figures.computing.restart();
    });
  });
}

void LayerGpuWork::on_work(const derive::PlacedWork& placed) {
  const GpuWork& work = placed.work;
  if (!context_.covers(work.time)) return;
  const Nanos duration = work.duration.value_or(0);
  const bool has_flops =
      placed.origin.operation != derive::OperationId{} && context_.libraries[placed.origin.operation].flops;
  sums_.change_upwards(placed.origin.layer, [&](Figures& figures) {
    if (work.duration) figures.busy.add(work.time, work.time + duration);
    if (work.kind == WorkKind::kCopy) figures.copy_time += duration;
    if (work.kind != WorkKind::kKernel) return;
    if (work.duration) figures.computing.add(work.time, work.time + duration);
    ++figures.kernels;
    figures.kernel_time += duration;
    figures.kernel_time_by_phase[index_of(placed.phase)] += duration;
    figures.kernel_time_with_flops += has_flops ? duration : 0;
    figures.collective_time += placed.is_collective ? duration : 0;
  });
}

}  // namespace layertrace::analysis
