// Requests and batches: collects the ranges, passes and steps that they are made of.

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/request_spans.h"
#include "analyzer/derive/gpu_facts.h"
#include "analyzer/derive/range_names.h"
#include "analyzer/model/operator_events.h"

namespace layertrace::analysis {
namespace {

using derive::BatchLabel;
using derive::Role;

/// The first dimension of a list's nth tensor, if it has a rank in the bounds: "f32[8,3]" or "[[8,3],[]]".
std::optional<std::uint64_t> leading_size(std::string_view shapes, std::size_t nth, long least_rank, long most_rank) {
  if (shapes.starts_with("[[")) shapes.remove_prefix(1);
  for (std::size_t passed = 0; passed <= nth; ++passed) {
    const std::size_t open = shapes.find('[');
    if (open == std::string_view::npos) return {};
    shapes.remove_prefix(open + 1);
  }
  shapes = shapes.substr(0, shapes.find(']'));
  const long rank = std::ranges::count(shapes, ',') + 1;
  std::uint32_t size = 0;
  std::from_chars(shapes.data(), shapes.data() + shapes.size(), size);
  if (size == 0 || rank < least_rank || rank > most_rank) return {};
  return size;
}

void add_work(Span* span, const derive::PlacedWork& placed, Nanos launched, Window window) {
  if (span == nullptr) return;
  const GpuWork& work = placed.work;
  const Nanos end = work.time + work.duration.value_or(0);
  const bool is_download = work.kind == WorkKind::kCopy && work.direction == CopyDirection::kDeviceToHost;
  const bool is_upload = work.kind == WorkKind::kCopy && work.direction == CopyDirection::kHostToDevice;
  if (!span->own_work) span->own_work = std::make_unique<OwnWork>();
  OwnWork& own = *span->own_work;
  own.all.add(work.time, end);
  if (!is_download) own.with_uploads.add(work.time, end);
  if (!is_download && !is_upload) own.on_device.add(work.time, end);
  own.first_launch = std::min({own.first_launch.value_or(launched), launched, work.time});
  own.last_end = std::max(own.last_end, end);
  span->partial = span->partial || end > window.to;
}

class RequestAnalysis final : public Analysis {
 public:
  explicit RequestAnalysis(const Context& context) : context_(context) {
    EventBus& bus = context.bus;
    bus.on<ProcessBegan>([this](const ProcessBegan& event) { spans_ = {&event.process}; });
    bus.on(this, &RequestAnalysis::on_steps);
    bus.on(this, &RequestAnalysis::on_begin);
    bus.on(this, &RequestAnalysis::on_close);
    bus.on(this, &RequestAnalysis::on_tokens);
    bus.on(this, &RequestAnalysis::on_tensors);
    bus.on(this, &RequestAnalysis::on_operator);
    bus.on(this, &RequestAnalysis::on_work);
    bus.on<KernelLaunch>([this](const KernelLaunch& launch) { spans_.misses_gpu_work |= !launch.failed; });
    bus.on<ProcessEnded>([this](const ProcessEnded& event) {
      spans_.misses_gpu_work |= event.process.gpu.initialized && !event.process.recorded.gpu;
      add_requests(spans_, requests_);
      spans_ = {};
      open_.clear();
      next_unsized_step_ = 0;
      early_operator_.reset();
    });
  }

  void finish(Output& output) override { add_request_tables(std::exchange(requests_, {}), output.tables); }

 private:
  struct OpenSpan {
    Spans* spans;
    std::size_t index;
  };

  std::string_view keep(const std::string& name) { return *names_.insert(name).first; }

  void on_steps(const derive::Steps& steps) {
    spans_.steps.list.reserve(steps.list.size());
    spans_.steps_are_inferred = steps.confidence.has_value();
    for (const derive::Step& step : steps.list) {
      spans_.steps.list.push_back({.start = step.start,
                                   .end = step.end,
                                   .thread = step.thread,
                                   .name = keep(steps.name_of(step)),
                                   .label = {.tokens = step.tokens, .phase = step.phase},
                                   .partial = step.partial});
    }
  }

  void on_begin(const RangeBegin& range) {
    if (!context_.covers(range.time)) return;
    const std::string& domain = context_.catalog[range.domain];
    if (domain == kOperatorDomain || domain == kModuleDomain) return;
    const std::string& name = context_.catalog[range.name];
    if (domain == kPassDomain) {
      if (open_in(spans_.passes, range) == nullptr)
        open(spans_.passes, {range.time, Span::kOpen, range.thread, keep(name)});
      return;
    }
    const auto [entry, is_new] = meanings_.try_emplace(range.name);
    if (is_new) entry.value() = {derive::role_of(domain, name), derive::batch_label_of(name)};
    const auto [role, label] = entry->second;
    if (label.size) spans_.sizes.push_back({range.time, range.thread, SizeSource::kName, label});
    const bool is_turn = role == Role::kNone && (label.is_servers || label.phase != derive::Phase::kUnknown);
    if (!is_turn && (role == Role::kNone || role == Role::kCompile)) return;

    Spans& spans = is_turn ? spans_.turns : role == Role::kRequest ? spans_.requests : spans_.asides;
    // Requests in flight overlap, but a pushed range inside another of its kind is only a part of it.
    const Span* outer = open_in(spans, range);
    if (range.id == 0 && outer != nullptr && outer->role == role) return;
    open(spans, {range.time, Span::kOpen, range.thread, keep(derive::without_call_number(name)), label,
                 derive::id_in(name), role});
  }

  static Span* open_in(Spans& spans, const Moment& moment) {
    Span* span = spans.find(moment.time, moment.thread);
    return span != nullptr && span->end == Span::kOpen && span->thread == moment.thread ? span : nullptr;
  }

  void open(Spans& spans, Span span) {
    spans.has_several_threads |= !spans.list.empty() && spans.list.front().thread != span.thread;
    open_.emplace(span.start, OpenSpan{&spans, spans.list.size()});
    spans.list.push_back(std::move(span));
  }

  void on_close(const derive::RangeClosed& range) {
    settle_early_operator(range);
    if (range.paused() != 0) {
      for (Span& step : std::ranges::equal_range(spans_.steps.list, range.start, {}, &Span::start)) {
        if (step.end == range.end) step.paused = range.paused();
      }
    }
    const auto [first, last] = open_.equal_range(range.start);
    for (auto entry = first; entry != last; ++entry) {
      Span& span = entry->second.spans->list[entry->second.index];
      if (span.name != context_.ranges[range.node].name || (range.thread && range.thread != span.thread)) continue;
      span.end = range.end;
      span.paused = range.paused();
      span.partial = span.partial || !range.finished;
      open_.erase(entry);
      return;
    }
  }

  void on_tokens(const PassTokens& event) {
    Span* pass = open_in(spans_.passes, event);
    if (pass == nullptr || pass->label.tokens) return;
    pass->label.tokens = event.tokens;
    pass->label.size = event.sequences;
    pass->label.phase = derive::phase_of(event);
    if (event.sequences) spans_.sizes.push_back({event.time, event.thread, SizeSource::kTokens, pass->label});
  }

  void on_tensors(const ScopeTensors& event) {
    constexpr long kHighestRank = 5;
    const Span* pass = open_in(spans_.passes, event);
    if (pass == nullptr || pass->label.tokens) return;
    const derive::RangeNodeId scope = context_.open_ranges.innermost_scope(event.thread);
    // ggml's tensors have no dimension for a batch.
    if (!context_.ranges.is_pass(scope) || context_.ranges.pass_of(scope) != scope) return;
    if (context_.ranges.type_of(scope) == "ggml graph") return;
    if (const auto size = leading_size(context_.catalog[event.inputs], 0, 2, kHighestRank))
      spans_.sizes.push_back({pass->start, event.thread, SizeSource::kShape, {size}});  // they come as it ends
  }

  /// A trace has no model's inputs, but a step's first look-up or convolution takes them.
  void on_operator(const OperatorBegin& event) {
    const std::vector<Span>& steps = spans_.steps.list;
    while (next_unsized_step_ < steps.size() && steps[next_unsized_step_].end < event.time) ++next_unsized_step_;
    if (next_unsized_step_ == steps.size()) return;
    const std::string& name = context_.catalog[event.name];
    if (name != "aten::embedding" && name != "aten::conv2d") return;
    const Span& step = steps[next_unsized_step_];
    if (event.time < step.start && (!spans_.steps_are_inferred || !context_.covers(event.time))) return;
    const std::string& shapes = context_.catalog[event.input_shapes];
    const auto size = name == "aten::conv2d" ? leading_size(shapes, 0, 4, 4) : leading_size(shapes, 1, 2, 2);
    const SizeNote note{std::max(event.time, step.start), event.thread, SizeSource::kShape, {size}};
    if (event.time < step.start) {
      early_operator_ = {event.time, note};
    } else {
      size_next_step(note);
    }
  }

  /// An inferred step begins at its first launch, which is inside an operator. One that ends sooner is no part of it.
  void settle_early_operator(const derive::RangeClosed& range) {
    if (!early_operator_) return;
    const auto [start, note] = *early_operator_;
    if (range.start != start || range.thread != note.thread) return;
    if (range.end >= note.time) size_next_step(note);
  }

  void size_next_step(const SizeNote& note) {
    if (note.label.size) spans_.sizes.push_back(note);
    ++next_unsized_step_;
    early_operator_.reset();
  }

  void on_work(const derive::PlacedWork& placed) {
    if (!placed.work.duration) return;
    const Nanos launched = placed.launch ? placed.launch->time : placed.work.time;
    if (placed.step) add_work(&spans_.steps.list[*placed.step], placed, launched, context_.window);
    if (!placed.launch) return;
    for (Spans* spans : {&spans_.requests, &spans_.passes, &spans_.turns})
      add_work(spans->find(launched, placed.launch->thread), placed, launched, context_.window);
  }

  Context context_;
  HashMap<NameId, std::pair<Role, BatchLabel>> meanings_;
  std::set<std::string> names_;
  std::deque<Request> requests_;

  // Of the current process.
  ProcessSpans spans_;
  std::multimap<Nanos, OpenSpan> open_;  // by start
  std::size_t next_unsized_step_ = 0;
  std::optional<std::pair<Nanos, SizeNote>> early_operator_;  // with its start
};

}  // namespace

Span* Spans::find(Nanos time, ThreadId thread) {
  constexpr std::size_t kMostAtOnce = 64;
  std::size_t index = std::ranges::upper_bound(list, time, {}, &Span::start) - list.begin();
  for (std::size_t tried = 0; index-- > 0 && tried < kMostAtOnce; ++tried) {
    Span& span = list[index];
    if (!has_several_threads || span.thread == thread) return time <= span.end ? &span : nullptr;
  }
  return nullptr;
}

std::unique_ptr<Analysis> make_requests(const Context& context) { return std::make_unique<RequestAnalysis>(context); }

}  // namespace layertrace::analysis
