#pragma once

// Parts that the first screen shares with the tree of layers.

#include <set>

#include "analyzer/render/sections.h"

namespace layertrace::render {

inline constexpr std::size_t kMostModels = 3;

/// Where layers gave the GPU work, that is what they are ranked by: the host only queues it.
bool ran_on_gpu(const Tables& tables);

/// Whether an engine told of its model.
bool has_passes(const Tables& tables);

std::set<std::string_view> slow_paths(const Tables& tables);

/// Three digits and a prefix, with no unit: "124 M".
std::string abbreviated(double number);

/// Says so if there are none.
bool has_layers(Page& page, const Tables& tables);

/// A line for each of the costliest models whose size or work an engine told.
void show_models(Page& page, const Tables& tables);

/// How many steps each model ran, and how long they took.
void show_step_counts(Page& page, const Tables& tables);

/// Kernel time that the layers do not explain.
void show_work_outside(Page& page, const Tables& tables);

/// One layer, or several like blocks in a row, which are shown by their means.
struct LayerLine {
  std::string label;
  Rows layers;
};

struct LayerGridOptions {
  std::string_view bar_column;  // drawn against its largest value
  bool is_brief = false;
  std::string_view sort_column;  // shown whatever else is
};

/// With the columns that say something of these layers, as many as fit.
void show_layer_grid(Page& page, const Tables& tables, std::span<const LayerLine> lines, LayerGridOptions options);

/// A line for each, named by its path.
std::vector<LayerLine> lines_by_path(std::span<const Table::Row> layers);

/// The tree, indented. If it `folds` and is long, only the first block of a stack and the slow ones are opened, runs of
/// like blocks take one line, and the operators that others call are left out.
std::vector<LayerLine> lines_of_tree(const Tables& tables, bool folds);

}  // namespace layertrace::render
