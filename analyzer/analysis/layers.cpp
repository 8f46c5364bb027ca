#include <fmt/format.h>

#include <array>
#include <set>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/distribution.h"
#include "analyzer/derive/layer_shape.h"

namespace layertrace::analysis {
namespace {

using derive::Layer;
using What = derive::RangeIrregularity::What;

struct Figures {
  void merge(const Figures& other) {
    calls += other.calls;
    unfinished += other.unfinished;
    total += other.total;
    self += other.self;
    durations.merge(other.durations);
  }

  std::uint64_t calls = 0;
  std::uint64_t unfinished = 0;
  Nanos total = 0;
  Nanos self = 0;
  derive::Distribution durations;
};

struct Row {
  const Layer* layer;
  std::string path;
  std::string parent;
  std::size_t index;
  std::size_t depth;
  Figures figures;
};

class LayerAnalysis final : public Analysis {
 public:
  explicit LayerAnalysis(const Context& context) : context_(context) {
    context.bus.on(this, &LayerAnalysis::on_range);
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { forked_ = event.process.forked; });
    context.bus.on<derive::RangeIrregularity>([this](const derive::RangeIrregularity& event) {
      // A forked child ends the ranges that it inherited.
      if (event.what != What::kEndWithoutBegin || !forked_) ++irregularities_[event.what];
    });
  }

  void finish(Output& output) override {
    const std::vector<Layer> roots = derive::shape_layers(
        context_.ranges, context_.catalog, [&](derive::RangeNodeId node) { return figures_.contains(node); });
    const Nanos whole = add_rows(roots, "", 0);
    output.tables.push_back(table(whole));
    diagnose(output);
  }

 private:
  /// Totals take the part of a call that lies in the window; percentiles take only whole calls.
  void on_range(const derive::RangeClosed& range) {
    if (!context_.covers(range.end)) return;
    Figures& figures = figures_[range.node];
    const bool whole = range.finished && context_.covers(range.start);
    const Nanos duration = range.end - std::max(range.start, context_.window.from);
    ++figures.calls;
    figures.unfinished += whole ? 0 : 1;
    figures.total += duration;
    figures.self += range.self;
    if (whole) figures.durations.add(duration);
  }

  /// Returns the siblings' total time.
  Nanos add_rows(const std::vector<Layer>& siblings, const std::string& parent, std::size_t depth) {
    Nanos total = 0;
    for (std::size_t index = 0; index < siblings.size(); ++index) {
      const Layer& layer = siblings[index];
      const std::string path = unique_path(parent.empty() ? layer.name : fmt::format("{}/{}", parent, layer.name));
      const std::size_t place = rows_.size();
      rows_.push_back({&layer, path, parent, index, depth});
      for (const derive::RangeNodeId member : layer.members) rows_[place].figures.merge(figures_.at(member));
      const Nanos below = add_rows(layer.children, path, depth + 1);
      if (layer.members.empty()) rows_[place].figures.total = below;
      total += rows_[place].figures.total;
    }
    return total;
  }

  /// Two domains may use one name, and a name may have a slash in it.
  std::string unique_path(const std::string& wanted) {
    std::string path = wanted;
    for (int copy = 2; !paths_.insert(path).second; ++copy) path = fmt::format("{} ({})", wanted, copy);
    return path;
  }

  Table table(Nanos whole) const {
    constexpr std::array kKinds{"model", "block", "group", "op"};
    const auto percentile = [](unsigned percent) {
      return [percent](const Row& row) { return row.figures.durations.percentile(percent); };
    };
    return make_table<Row>(
        "layers", "Each node of the layer tree, summed over steps, threads and processes.", rows_,
        {{"path", Unit::kText, "The names from the top, joined by slashes. Unique.", &Row::path},
         {"parent", Unit::kText, "The parent's path, or null at the top.",
          [](const Row& row) { return null_if_empty(row.parent); }},
         {"name", Unit::kText, "Its own name. A * stands for a number that varies.",
          [](const Row& row) { return row.layer->name; }},
         {"domain", Unit::kText, "Its NVTX domain, or null for the default one.",
          [&](const Row& row) { return null_if_empty(context_.catalog[row.layer->domain]); }},
         {"kind", Unit::kText,
          "block (one of a numbered stack), model (at the top, and holding blocks), group or op (a leaf).",
          [&](const Row& row) { return kKinds[static_cast<std::size_t>(row.layer->kind)]; }},
         {"index", Unit::kId, "Its place among its siblings, by first appearance, from 0.", &Row::index},
         {"depth", Unit::kId, "The number of its ancestors.", &Row::depth},
         {"source", Unit::kText, "The evidence for it: annotation, or inferred for a group that only gathers a stack.",
          [](const Row& row) { return row.layer->members.empty() ? "inferred" : "annotation"; }},
         {"calls", Unit::kCount, "Times entered.",
          [](const Row& row) { return null_unless(!row.layer->members.empty(), row.figures.calls); }},
         {"partial_calls", Unit::kCount,
          "Calls cut off by the capture or the window. They count in totals, not in percentiles.",
          [](const Row& row) { return row.figures.unfinished; }},
         {"total_ns", Unit::kNanos, "Host time inside it.", [](const Row& row) { return row.figures.total; }},
         {"self_ns", Unit::kNanos, "Host time inside it and inside none of its children.",
          [](const Row& row) { return row.figures.self; }},
         {"share", Unit::kShare, "total_ns over that of all top-level layers.",
          [&](const Row& row) {
            return whole == 0 ? Cell() : Cell(static_cast<double>(row.figures.total) / static_cast<double>(whole));
          }},
         {"p50_ns", Unit::kNanos, "The median call.", percentile(50)},
         {"p99_ns", Unit::kNanos, "The 99th percentile of calls.", percentile(99)},
         {"percentiles_exact", Unit::kFlag, "False beyond 4,096 calls, when they are estimates within 0.4%.",
          [](const Row& row) { return row.figures.durations.exact(); }},
         {"kernel_ns", Unit::kNanos, "The sum of its kernels' durations. Not recorded."},
         {"gpu_ns", Unit::kNanos, "The union of its GPU work. Not recorded."},
         {"flops", Unit::kCount, "Floating-point operations. Not recorded."}});
  }

  void diagnose(Output& output) const {
    if (rows_.empty() && output.recorded(&Recorded::ranges)) {
      output.diagnostics.add(Severity::kInfo, "no_ranges", "Layers: they come from NVTX ranges, and none was seen.");
    }
    for (const auto& [what, count] : irregularities_) {
      constexpr std::array<std::pair<const char*, const char*>, 3> kTexts{{
          {"unmatched_range_end", "ended without having begun, and were ignored"},
          {"overlapping_ranges",
           "outlived the range that they began in, so a parent's total may be less than its children's"},
          {"ranges_too_deep", "were nested too deep, and were ignored; a push may lack its pop"},
      }};
      const auto& [code, text] = kTexts[static_cast<std::size_t>(what)];
      output.diagnostics.add(Severity::kWarning, code, fmt::format("{} NVTX ranges {}.", count, text));
    }
  }

  Context context_;
  bool forked_ = false;
  HashMap<derive::RangeNodeId, Figures> figures_;
  std::map<What, std::uint64_t> irregularities_;
  std::vector<Row> rows_;
  std::set<std::string> paths_;
};

}  // namespace

std::unique_ptr<Analysis> make_layers(const Context& context) { return std::make_unique<LayerAnalysis>(context); }

}  // namespace layertrace::analysis
