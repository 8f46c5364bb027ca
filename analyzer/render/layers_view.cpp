#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "analyzer/render/layer_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

std::string_view weight_column(const Tables& tables) { return ran_on_gpu(tables) ? "gpu_ns" : "total_ns"; }

/// The stack of the slowest block if one stands out, and otherwise the one that took the most time.
Rows main_stack(const Tables& tables) {
  const Rows slow = table_named(tables, "findings").where("code", "slow_layer");
  std::map<std::string_view, std::pair<double, Rows>> stacks;
  const std::string_view column = weight_column(tables);
  for (const Row& block : table_named(tables, "layers").where("kind", "block")) {
    if (block[column].is_null()) continue;
    auto& [weight, blocks] = stacks[block["parent"].text()];
    const bool is_slowest = !slow.empty() && slow.front()["subject"].text() == block["path"].text();
    weight += is_slowest ? std::numeric_limits<double>::infinity() : block[column].number();
    blocks.push_back(block);
  }
  const auto largest = std::ranges::max_element(stacks, {}, [](const auto& stack) { return stack.second.first; });
  return largest == stacks.end() ? Rows() : largest->second.second;
}

void show_first_rows(Page& page, const Tables& tables, const Rows& rows, std::size_t top, std::string_view bar_column) {
  show_models(page, tables);
  show_step_counts(page, tables);
  show_layer_grid(page, tables, lines_by_path(first(rows, top)), {bar_column, true});
  page.more(rows.size(), top, "layer", "`layertrace layers` shows the tree");
}

void summarize_gpu_layers(Page& page, const Tables& tables, std::size_t top) {
  Rows rows = main_stack(tables);
  if (show_findings(page, tables, "slow_layer", 3) == 0 && !rows.empty()) {
    const bool communicates =
        std::ranges::any_of(rows, [](const Row& block) { return block["collective_ns"].number() > 0; });
    page.paragraph(
        fmt::format("No block stands out from its peers{}.", communicates ? ", leaving collectives aside" : ""));
  }
  const bool shows_stack = std::ranges::any_of(rows, [](const Row& block) { return block["gpu_ns"].number() > 0; });
  if (!shows_stack) rows = table_named(tables, "layers").all();
  if (!shows_stack || rows.size() > top) sort_descending(rows, "gpu_ns");
  show_first_rows(page, tables, rows, top, "gpu_ns");
}

}  // namespace

void summarize_layers(Page& page, const Tables& tables, std::size_t top) {
  if (!has_layers(page, tables)) return;
  show_work_outside(page, tables);
  if (ran_on_gpu(tables)) return summarize_gpu_layers(page, tables, top);
  Rows by_self = table_named(tables, "layers").all();
  std::erase_if(by_self, [](const Row& row) { return row["self_ns"].is_null(); });
  if (by_self.empty()) return show_models(page, tables);
  sort_descending(by_self, "self_ns");
  Rows rows = main_stack(tables);
  const bool has_slow_block = show_findings(page, tables, "slow_layer", 3) != 0;
  // What takes the time may lie outside the stack: a head, or a sampler.
  const Row& costliest = by_self.front();
  const bool outweighs_blocks = std::ranges::all_of(
      rows, [&](const Row& block) { return block["total_ns"].number() < costliest["self_ns"].number(); });
  if (outweighs_blocks) {
    page.paragraph(
        fmt::format("{} has the most time of its own: {}.", costliest["path"].text(), costliest.human("self_ns")));
  }
  if (!rows.empty() && !has_slow_block) page.paragraph("No block stands out from its peers.");
  const bool shows_stack = has_slow_block || !outweighs_blocks;
  if (!shows_stack) rows = by_self;
  // An engine's totals have its warm-up in them, which falls mostly on the first block.
  // But a median over prompts and tokens together may fall among either.
  const Table& phases = table_named(tables, "phases");
  const bool is_mixed = !phases.where("phase", "prefill").empty() && !phases.where("phase", "decode").empty();
  const std::string_view stack_column = has_passes(tables) && (!is_mixed || has_slow_block) ? "p50_ns" : "total_ns";
  if (shows_stack && rows.size() > top) sort_descending(rows, stack_column);
  show_first_rows(page, tables, rows, top, shows_stack ? stack_column : "self_ns");
}

void show_layers(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  page.heading("Layers");
  if (has_layers(page, tables)) {
    show_findings(page, tables, "slow_layer", 10);
    show_models(page, tables);
    show_step_counts(page, tables);
    show_work_outside(page, tables);
    page.gap();
    const Table& layers = table_named(tables, "layers");
    std::vector<LayerLine> lines =
        options.sort.empty() ? lines_of_tree(tables, options.folds && !options.top) : lines_by_path(layers.all());
    const std::size_t most = options.top.value_or(options.folds ? 1000 : lines.size());
    const bool is_cut = lines.size() > most;
    lines.resize(std::min(lines.size(), most));
    show_layer_grid(page, tables, lines, {weight_column(tables), false, options.sort});
    std::size_t shown = 0;
    for (const LayerLine& line : lines) shown += line.layers.size();
    page.more(layers.rows.size(), shown, "layer", is_cut && options.top ? "raise --top" : "--no-fold shows them");
  }
  show_not_seen(page, tables,
                {"no_cuda_calls", "heavy_recording", "no_repeated_structure", "ggml_", "pytorch_", "python_", "onnx_",
                 "heap_sampled"});
}

}  // namespace layertrace::render
