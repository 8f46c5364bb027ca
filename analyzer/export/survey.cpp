#include "analyzer/export/survey.h"

#include "analyzer/derive/layer_path.h"
#include "analyzer/export/partial_report.h"
#include "analyzer/model/collective_events.h"

namespace layertrace::exports {

Survey::Survey(const Input& input, Extent extent) : input_(input) {
  const auto arrive = [this](const analysis::Context& context) {
    processes_ = context.processes;
    for (const Process* process : processes_) {
      if (process->job.ranks) job_size_ = process->job.ranks;
    }
    context.bus.on<JobSize>([this](const JobSize& size) { job_size_ = size.ranks; });
    context.bus.on<derive::LayerPath>([this](const derive::LayerPath& layer) {
      if (layers_.size() <= index_of(layer.node)) layers_.resize(index_of(layer.node) + 1);
      layers_[index_of(layer.node)] = Layer{std::string(layer.path)};
    });
  };
  const Progress progress = half_of_progress(0);
  report_ = extent == Extent::kLayers
                ? build_partial_report(input, progress, {}, {.arrive = arrive, .needs_blocks = false})
                : report::build_report(input.source, input.symbolizer, input.scope, progress, {.arrive = arrive});
  std::unordered_map<std::string_view, std::string_view> names;
  for (const Table::Row& row : table_named(report_, "layers").all()) names[row["path"].text()] = row["name"].text();
  for (std::optional<Layer>& layer : layers_) {
    if (layer) layer->name = names[layer->path];
  }
}

void Survey::replay(const std::function<void(const analysis::Context&)>& arrive) const {
  report::build_report(input_.source, input_.symbolizer, input_.scope, half_of_progress(1),
                       {report::Guest::Needs::kEvents, arrive});
}

Progress Survey::half_of_progress(int half) const {
  return [this, half](std::string_view stage, double fraction) {
    input_.progress(half == 0 ? stage : "writing events", (half + fraction) / 2);
  };
}

const Survey::Layer* Survey::layer(derive::RangeNodeId node) const {
  if (index_of(node) >= layers_.size()) return nullptr;
  const std::optional<Layer>& layer = layers_[index_of(node)];
  return layer ? &*layer : nullptr;
}

std::string_view Survey::path_of(derive::RangeNodeId node, const derive::RangeTree& tree) const {
  for (; node != derive::RangeNodeId{}; node = tree[node].parent) {
    if (const Layer* own = layer(node)) return own->path;
  }
  return {};
}

}  // namespace layertrace::exports
