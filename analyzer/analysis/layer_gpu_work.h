#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/layer_sums.h"
#include "analyzer/derive/gpu_facts.h"
#include "analyzer/derive/interval_union.h"

namespace layertrace::analysis {

/// The GPU work of each layer, with that of the layers inside it.
class LayerGpuWork {
 public:
  struct Figures {
    std::uint64_t kernels = 0;
    Nanos kernel_time = 0;
    Nanos kernel_time_with_flops = 0;
    Nanos collective_time = 0;
    Nanos copy_time = 0;
    derive::IntervalUnion busy;
    derive::IntervalUnion computing;
    std::uint64_t replays = 0;
    Nanos first_replay = 0;
    std::array<Nanos, derive::kPhaseNames.size()> kernel_time_by_phase{};
  };

  explicit LayerGpuWork(const Context& context);

  bool has(derive::RangeNodeId layer) const { return sums_.has(layer); }
  Figures of(const derive::Layer& layer) const { return sums_.of(layer); }

 private:
  void on_work(const derive::PlacedWork& placed);

  Context context_;
  LayerSums<Figures> sums_;
};

}  // namespace layertrace::analysis
