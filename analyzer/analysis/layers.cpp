// Shapes the tree of layers, and gives each node its path and its figures.

#include <fmt/format.h>

#include <array>
#include <set>

#include "analyzer/analysis/layer_table.h"
#include "analyzer/derive/layer_path.h"

namespace layertrace::analysis {
namespace {

using derive::Layer;
using derive::RangeNodeId;
using What = derive::RangeIrregularity::What;

class LayerAnalysis final : public Analysis {
 public:
  explicit LayerAnalysis(const Context& context) : context_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) {
      const Process& process = event.process;
      may_lack_beginnings_ = process.forked || process.stretch.is_late();
      layers_.misses_gpu_work |= process.recorded.gpu ? process.gpu.stopped.has_value() : process.gpu.initialized;
    });
    context.bus.on<derive::GivenPeaks>([this](const derive::GivenPeaks& peaks) { layers_.cpu = peaks.cpu; });
    context.bus.on<KernelLaunch>([this](const KernelLaunch& launch) { layers_.misses_gpu_work |= !launch.failed; });
    context.bus.on<EventsLost>([this](const EventsLost& /*event*/) { may_lack_beginnings_ = true; });
    context.bus.on<derive::RangeIrregularity>([this](const derive::RangeIrregularity& event) {
      if (event.what != What::kEndWithoutBegin || !may_lack_beginnings_) ++irregularities_[event.what];
    });
  }

  void finish(Output& output) override {
    const auto had_work = [&](RangeNodeId node) { return gpu_.has(node) || arithmetic_.has(node); };
    Layer top{.children = derive::shape_layers(
                  context_.ranges, [&](RangeNodeId node) { return times_.find(node) != nullptr || had_work(node); },
                  [&](RangeNodeId node) { return !had_work(node) && times_.find(node)->captured != 0; })};
    layers_.has_gpu = output.recorded(&Recorded::gpu);
    layers_.sees_waits = layers_.has_gpu || output.recorded(&Recorded::files) ||
                         std::ranges::any_of(output.processes, &Process::imported);
    layers_.whole.layer = &top;
    if (!top.children.empty()) fill(layers_.whole, add_rows(top.children, nullptr, ""));
    weigh_profiled_runs(layers_);
    output.tables.push_back(make_layers_table(layers_, context_.ranges));
    output.tables.push_back(make_layer_phases_table(layers_));
    diagnose(output);
  }

 private:
  bool is_inferred(const Layer& layer) const { return context_.ranges[layer.range].inference.has_value(); }

  Nanos first_call_of(const Layer& layer) const {
    if (layer.only_gathers()) return first_call_of(layer.children.front());
    const LayerTimes::Figures* times = times_.find(layer.range);
    return times != nullptr ? times->first_start : gpu_.of(layer).first_replay;
  }

  /// What a layer adds to its parent's path. An engine's names are paths already: model.layers adds ".layers" to model.
  std::string step_to(const Layer& layer, const LayerRow* parent) const {
    const RangeNodeId node = layer.only_gathers() ? layer.children.front().range : layer.range;
    if (parent == nullptr) return layer.name;
    if (!context_.ranges[node].is_scope) return "/" + layer.name;
    const std::string& outer = parent->layer->name;
    const bool extends = layer.name.size() > outer.size() + 1 && layer.name.starts_with(outer) &&
                         (layer.name[outer.size()] == '.' || layer.name[outer.size()] == '/');
    if (extends) return layer.name.substr(outer.size());
    return layer.name.starts_with('/') ? layer.name : "/" + layer.name;
  }

  /// `plain_parent` is the parent's path without the user's names.
  std::vector<const LayerRow*> add_rows(std::vector<Layer>& siblings, const LayerRow* parent,
                                        const std::string& plain_parent) {
    // Inferred layers were added to the tree ahead of the ranges among them.
    const auto inferred = std::ranges::count_if(siblings, [&](const Layer& layer) { return is_inferred(layer); });
    if (inferred != 0 && inferred != std::ssize(siblings))
      std::ranges::stable_sort(siblings, {}, [&](const Layer& layer) { return first_call_of(layer); });
    std::vector<const LayerRow*> added;
    for (Layer& layer : siblings) {
      std::string step = step_to(layer, parent);
      const std::string plain = plain_parent + step;
      const std::optional<std::string> given = context_.names.name_for(plain);
      if (given) step = parent == nullptr ? *given : "/" + *given;
      LayerRow& row = layers_.rows.emplace_back(LayerRow{
          &layer, given.value_or(layer.name), unique_path(parent == nullptr ? step : parent->path + step), parent,
          parent == nullptr ? &layers_.whole : parent->model, added.size(), parent == nullptr ? 0 : parent->depth + 1});
      if (row.model == &layers_.whole && context_.ranges.is_pass(layer.range)) row.model = &row;
      if (!layer.only_gathers()) context_.bus.publish(derive::LayerPath{layer.range, row.path});
      fill(row, add_rows(layer.children, &row, plain));
      added.push_back(&row);
    }
    return added;
  }

  /// Two domains may use one name, and a name may have a slash in it.
  std::string unique_path(const std::string& wanted) {
    std::string path = wanted;
    for (int copy = 2; !paths_.insert(path).second; ++copy) path = fmt::format("{} ({})", wanted, copy);
    return path;
  }

  void fill(LayerRow& row, const std::vector<const LayerRow*>& children) {
    const Layer& layer = *row.layer;
    const auto each = [&]<class Figures>(Figures LayerRow::*member) {
      std::vector<const Figures*> figures;
      figures.reserve(children.size());
      for (const LayerRow* child : children) figures.push_back(&(child->*member));
      return figures;
    };
    fill_times(row, children);
    row.gpu = gpu_.of(layer);
    row.overlap = overlap_.of(layer);
    row.arithmetic = arithmetic_.of(layer, each(&LayerRow::arithmetic));
    row.memory = memory_.of(layer, each(&LayerRow::memory));
    row.bottleneck = bottleneck_.of(layer, each(&LayerRow::bottleneck));
    row.tensors = tensors_.of(layer.range);
    std::vector<RangeNodeId> owners{layer.range};
    if (layer.only_gathers() && &row != &layers_.whole) {
      owners.clear();
      for (const Layer& block : layer.children) owners.push_back(block.range);
    }
    row.weights = weights_.of(owners);
  }

  void fill_times(LayerRow& row, const std::vector<const LayerRow*>& children) {
    const Layer& layer = *row.layer;
    Nanos inside = 0;
    for (const LayerRow* child : children) inside += child->times.total;
    if (layer.only_gathers()) {
      row.times.total = inside;
      row.is_timed = std::ranges::any_of(children, &LayerRow::is_timed);
      return;
    }
    row.times = times_.take(layer.range);
    row.is_timed = row.times.calls == 0 || row.times.untimed < row.times.calls;
    if (is_inferred(layer) ||
        std::ranges::any_of(layer.children, [&](const Layer& child) { return is_inferred(child); }))
      row.times.self = std::max<Nanos>(row.times.total - inside, 0);
  }

  void diagnose(Output& output) const {
    if (layers_.rows.empty() && output.recorded(&Recorded::ranges)) {
      const bool is_part =
          std::ranges::any_of(output.processes, [](const Process* process) { return process->stretch.is_part(); });
      output.diagnostics.add(
          Severity::kInfo, "no_ranges",
          fmt::format("Layers: {}no engine (llama.cpp, PyTorch, ONNX Runtime) gave any, there was no NVTX range, "
                      "and no launches or BLAS calls to infer them from.",
                      is_part ? "in the part of the run that is on record, " : ""));
    }
    for (const std::string& pattern : context_.names.unused()) {
      output.diagnostics.add(Severity::kWarning, "unused_name",
                             fmt::format("No layer's path ends in '{}', so that name was not used.", pattern));
    }
    for (const auto& [what, count] : irregularities_) {
      constexpr std::array<std::pair<const char*, const char*>, 3> kTexts{{
          {"unmatched_range_end", "ended without having begun, and were ignored"},
          {"overlapping_ranges",
           "outlived the range that they began in, so a parent's total may be less than its children's"},
          {"ranges_too_deep", "were nested too deep, and were ignored; a push may lack its pop"},
      }};
      const auto& [code, text] = kTexts[index_of(what)];
      output.diagnostics.add(Severity::kWarning, code, fmt::format("{} NVTX ranges {}.", count, text));
    }
  }

  Context context_;
  LayerTimes times_{context_};
  LayerGpuWork gpu_{context_};
  LayerOverlap overlap_{context_};
  LayerArithmetic arithmetic_{context_};
  LayerTensors tensors_{context_};
  LayerWeights weights_{context_};
  LayerMemory memory_{context_};
  LayerBottleneck bottleneck_{context_};
  bool may_lack_beginnings_ = false;  // it inherited open ranges through fork, began late, or lost events
  std::map<What, std::uint64_t> irregularities_;
  LayerRows layers_;
  std::set<std::string> paths_;
};

}  // namespace

std::unique_ptr<Analysis> make_layers(const Context& context) { return std::make_unique<LayerAnalysis>(context); }

}  // namespace layertrace::analysis
