// Ranges, inferred layers, steps and marks.

#include "analyzer/derive/steps.h"
#include "analyzer/export/timeline.h"
#include "analyzer/model/operator_events.h"
#include "analyzer/query/numbered_names.h"

namespace layertrace::exports {
namespace {

using derive::RangeNodeId;

/// A range's beginning is written only once it or a range inside it ends. By then its details are known, and whether
/// it was timed at all.
class Ranges {
 public:
  explicit Ranges(Timeline& timeline) : timeline_(timeline), context_(timeline.context()), names_(context_.catalog) {
    EventBus& bus = context_.bus;
    bus.on<derive::RangeEntered>([this](const derive::RangeEntered& event) {
      threads_[event.thread].push_back({event.node, event.time, context_.ranges[event.node].name});
      entered_ = true;
    });
    bus.on(this, &Ranges::on_begin);
    bus.on<ScopeBegan>([this](const ScopeBegan& event) {
      if (Open* range = innermost(event)) range->timing = event.timing;
    });
    bus.on<OperatorBegin>([this](const OperatorBegin& event) {
      if (Open* range = innermost(event)) range->inputs = {event.input_shapes, event.input_types};
    });
    bus.on(this, &Ranges::on_left);
    bus.on(this, &Ranges::on_closed);
    bus.on(this, &Ranges::on_steps);
    bus.on(this, &Ranges::on_mark);
    bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) {
      threads_.clear();
      names_.clear();
    });
  }

 private:
  struct Open {
    RangeNodeId node;
    Nanos start;
    std::string_view name;
    std::pair<NameId, NameId> inputs;
    Timing timing = Timing::kTimed;
    bool is_written = false;
    bool has_outlived = false;  // the range that it began in
  };

  /// Null unless it began at that moment.
  Open* innermost(const Moment& moment) {
    std::vector<Open>& open = threads_[moment.thread];
    return open.empty() || open.back().start != moment.time ? nullptr : &open.back();
  }

  /// It comes after the RangeEntered that it causes, and has the number that the node's name has lost.
  void on_begin(const RangeBegin& event) {
    if (!std::exchange(entered_, false)) {
      if (event.id != 0) names_.begin(event);
    } else if (event.name != NameId{}) {
      threads_[event.thread].back().name = context_.catalog[event.name];
    }
  }

  Slice& slice_of(const Open& range) {
    const std::string_view domain = context_.ranges.domain_of(range.node);
    const std::string_view kind = domain == kModuleDomain     ? category::kModule
                                  : domain == kOperatorDomain ? category::kOperator
                                                              : category::kAnnotation;
    const Survey::Layer* layer = timeline_.survey().layer(range.node);
    const bool is_renamed = layer != nullptr && layer->name != context_.ranges[range.node].name;
    Slice& slice = timeline_.slice(kind, is_renamed ? layer->name : range.name);
    timeline_.describe_layer(range.node, slice);
    if (kind == category::kAnnotation) slice.add("domain", domain);
    const auto [shapes, types] = range.inputs;
    if (shapes != NameId{}) slice.arguments.push_back({"Input Dims", Argument::Numbers{context_.catalog[shapes]}});
    if (types != NameId{}) slice.arguments.push_back({"Input type", Argument::Words{context_.catalog[types]}});
    return slice;
  }

  Nanos in_window(Nanos time) const { return std::max(time, context_.window.from); }

  void on_left(const derive::RangeLeft& event) {
    std::vector<Open>& open = threads_[event.thread];
    const auto found = std::ranges::find(open.rbegin(), open.rend(), event.node, &Open::node);
    if (found == open.rend()) return;
    const auto own = std::prev(found.base());
    const bool is_shown = own->timing == Timing::kTimed && context_.covers(event.time);
    if (own->has_outlived && is_shown) {
      add_overlapping(*own, event.time);
    } else if (is_shown) {
      for (Open& range : std::span(open.begin(), found.base())) {
        if (range.timing == Timing::kUntimed || range.has_outlived || std::exchange(range.is_written, true)) continue;
        timeline_.writer().begin(timeline_.thread(event.thread), in_window(range.start), slice_of(range));
      }
    }
    if (own->is_written) {
      // Those that outlive it cannot stay inside it. What is not yet written of them goes to a lane.
      for (Open& range : std::span(own, open.end())) {
        range.has_outlived = true;
        if (!std::exchange(range.is_written, false)) continue;
        timeline_.writer().end(timeline_.thread(event.thread), event.time);
        range.start = event.time;
      }
    }
    open.erase(own);
  }

  void add_overlapping(const Open& range, Nanos end) {
    timeline_.lanes(timeline_.process_track(), "Overlapping ranges", Track::Kind::kRow)
        .add(in_window(range.start), end, slice_of(range));
  }

  /// An inferred layer comes before those inside it.
  void on_closed(const derive::RangeClosed& range) {
    const derive::RangeNode& node = context_.ranges[range.node];
    if (range.thread && !node.inference) return;
    const Open own{range.node, range.start, range.thread ? node.name : names_.end(range, node.name)};
    if (!context_.covers(range.end)) return;
    if (!range.thread) return add_overlapping(own, range.end);
    Slice& slice = slice_of(own);
    slice.category = "inferred_layer";
    timeline_.lanes(timeline_.thread(*range.thread), "Inferred layers", Track::Kind::kAside, true)
        .add(in_window(range.start), range.end, slice);
  }

  void on_steps(const derive::Steps& steps) {
    for (const derive::Step& step : steps.list) {
      Slice& slice = timeline_.slice("step", steps.name_of(step));
      if (timeline_.process().stretch.began != Edge::kSkipped) slice.add("index", &step - steps.list.data());
      slice.add("phase", derive::kPhaseNames[index_of(step.phase)]);
      slice.add("tokens", step.tokens);
      if (step.partial) slice.add("partial", true);
      timeline_.lanes(timeline_.process_track(), steps.confidence ? "Inferred steps" : "Steps", Track::Kind::kAside)
          .add(step.start, step.end, slice);
    }
  }

  void on_mark(const Mark& mark) {
    if (!context_.covers(mark.time)) return;
    Slice& slice = timeline_.slice("cpu_instant_event", context_.catalog[mark.name]);
    slice.add("domain", context_.catalog[mark.domain]);
    timeline_.writer().instant(timeline_.thread(mark.thread), mark.time, slice);
  }

  Timeline& timeline_;
  const analysis::Context& context_;
  std::unordered_map<ThreadId, std::vector<Open>> threads_;  // outermost first
  query::NumberedNames names_;                               // of those that stand alone
  bool entered_ = false;
};

}  // namespace

void add_ranges(Timeline& timeline) { timeline.add_part<Ranges>(); }

}  // namespace layertrace::exports
