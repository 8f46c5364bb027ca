#pragma once

#include <deque>

#include "analyzer/analysis/layer_arithmetic.h"
#include "analyzer/analysis/layer_bottleneck.h"
#include "analyzer/analysis/layer_gpu_work.h"
#include "analyzer/analysis/layer_memory.h"
#include "analyzer/analysis/layer_overlap.h"
#include "analyzer/analysis/layer_tensors.h"
#include "analyzer/analysis/layer_times.h"
#include "analyzer/analysis/layer_weights.h"

namespace layertrace::analysis {

/// All that is known of one node of the layer tree.
struct LayerRow {
  const derive::Layer* layer;
  std::string name;
  std::string path;
  const LayerRow* parent;
  const LayerRow* model;  // its outermost pass, or else the row that stands for all top-level layers
  std::size_t index;
  std::size_t depth;

  bool is_timed = true;
  bool is_unprofiled = false;  // a model's runs whose inside was not seen, beside others whose inside was
  double stands_for = 1;       // the time of all of its model's runs, over that of those that were seen
  LayerTimes::Figures times;
  LayerGpuWork::Figures gpu;
  LayerOverlap::Figures overlap;
  LayerArithmetic::Figures arithmetic;
  LayerTensors::Figures tensors;
  std::optional<LayerWeights::Figures> weights;
  LayerMemory::Figures memory;
  LayerBottleneck::Figures bottleneck;
};

struct LayerRows {
  std::deque<LayerRow> rows;  // each before its children
  LayerRow whole{};
  derive::Peaks cpu;
  bool has_gpu = false;
  bool sees_waits = true;        // false if files were left out, and there is no GPU to wait for
  bool misses_gpu_work = false;  // some ran that was not recorded, so host time says nothing of speed
};

/// Sets is_unprofiled and stands_for.
void weigh_profiled_runs(LayerRows& layers);

Table make_layers_table(const LayerRows& layers, const derive::RangeTree& tree);
Table make_layer_phases_table(const LayerRows& layers);

}  // namespace layertrace::analysis
