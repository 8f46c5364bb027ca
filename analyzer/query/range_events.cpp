// Ranges, operators and marks.

#include <algorithm>
#include <map>

#include "analyzer/model/operator_events.h"
#include "analyzer/query/event_log.h"
#include "analyzer/query/numbered_names.h"

namespace layertrace::query {
namespace {

constexpr std::string_view kStart = "Since the capture began.";

void add_ranges(EventLog& log) {
  struct Row : derive::RangeClosed {
    std::string_view name;
  };
  const analysis::Context& context = log.context();
  const Sink<Row> sink = log.open<Row>(
      "range_events", "Each call of an NVTX range, or of an engine's pass, module or operator. Its layer is itself.",
      {{"start_ns", Unit::kNanos, "Since the capture began. Null if the engine did not time it.",
        [](const Row& row) { return null_unless(row.timed, row.start); }},
       {"duration_ns", Unit::kNanos, "From its beginning to its end, or to where it is cut off.",
        [](const Row& row) { return null_unless(row.timed, row.end - row.start); }},
       {"name", Unit::kText, "With any number that counts calls.",
        [](const Row& row) { return std::string(row.name); }},
       {"domain", Unit::kText, "As in layers.",
        [&context](const Row& row) { return key_of(context.ranges[row.node].domain); }, Key::kName},
       {"total_ns", Unit::kNanos, "As in layers: only the window, and less the recorder's pauses.",
        [](const Row& row) { return null_unless(row.timed, row.total); }},
       {"self_ns", Unit::kNanos, "The part of that in no other timed range.",
        [](const Row& row) { return null_unless(row.timed, row.self); }},
       {"partial", Unit::kFlag, "Whether the capture or the window cuts it off.",
        [&context](const Row& row) { return !row.finished || !context.covers(row.start); }}});
  if (!sink) return;
  auto* names = log.keep<NumberedNames>(context.catalog);
  context.bus.on<RangeBegin>([names](const RangeBegin& range) { names->begin(range); });
  context.bus.on<ProcessEnded>([names](const ProcessEnded& /*event*/) { names->clear(); });
  context.bus.on<derive::RangeClosed>([&log, &context, sink, names](const derive::RangeClosed& range) {
    const std::string_view name = names->end(range, context.ranges[range.node].name);
    if (!context.covers(range.end)) return;
    Place place{.tid = log.tid_of(range.thread), .layer = range.node};
    if (range.thread) place.step = log.steps().find_around(range.start, range.end, *range.thread);
    sink({range, name}, place);
  });
}

void add_operators(EventLog& log) {
  struct Row : OperatorBegin {
    derive::RangeNodeId layer{};
    Nanos duration = 0;
    Nanos in_children = 0;
  };
  const auto name = [](NameId OperatorBegin::*member) {
    return [member](const Row& row) { return key_of(row.*member); };
  };
  const Sink<Row> sink = log.open<Row>(
      "operator_events", "Each call of an operator in a PyTorch trace, with its inputs. It is in range_events too.",
      {{"start_ns", Unit::kNanos, kStart, [](const Row& row) { return row.time; }},
       {"duration_ns", Unit::kNanos, "Host time, up to the window's end.", &Row::duration},
       {"self_ns", Unit::kNanos, "The part of that outside other operators.",
        [](const Row& row) { return row.duration - row.in_children; }},
       {"name", Unit::kText, "Such as aten::addmm.", name(&Row::name), Key::kName},
       {"input_shapes", Unit::kText, "As in operators.", name(&Row::input_shapes), Key::kName},
       {"input_types", Unit::kText, "Likewise.", name(&Row::input_types), Key::kName},
       {"flops", Unit::kFlops, "If its inputs tell. It includes what it calls.",
        [](const Row& row) { return row.flops; }}});
  if (!sink) return;
  auto* threads = log.keep<std::map<ThreadId, std::vector<Row>>>();
  const auto close = [&log, sink](std::vector<Row>& open, Nanos end) {
    if (open.empty()) return;
    Row row = open.back();
    open.pop_back();
    row.duration = std::max<Nanos>(end - row.time, 0);
    if (!open.empty()) open.back().in_children += row.duration;
    if (log.context().covers(row.time))
      sink(row, {log.tid_of(row.thread), log.steps().find_around(row.time, end, row.thread), row.layer});
  };
  EventBus& bus = log.context().bus;
  bus.on<OperatorBegin>([&log, threads](const OperatorBegin& event) {
    (*threads)[event.thread].push_back({event, log.context().open_ranges.innermost(event.thread)});
  });
  bus.on<OperatorEnd>([threads, close](const OperatorEnd& event) { close((*threads)[event.thread], event.time); });
  bus.on<ProcessEnded>([&log, threads, close](const ProcessEnded& event) {
    for (auto& [thread, open] : *threads) {
      while (!open.empty()) close(open, log.context().window.end_of(event.process));
    }
  });
}

void add_marks(EventLog& log) {
  const Sink<Mark> sink = log.open<Mark>(
      "mark_events", "Each NVTX mark.",
      {{"time_ns", Unit::kNanos, kStart, [](const Mark& mark) { return mark.time; }},
       {"name", Unit::kText, "Its message.", [](const Mark& mark) { return key_of(mark.name); }, Key::kName},
       {"domain", Unit::kText, "As in marks.", [](const Mark& mark) { return key_of(mark.domain); }, Key::kName}});
  if (!sink) return;
  log.context().bus.on<Mark>([&log, sink](const Mark& mark) {
    if (log.context().covers(mark.time)) sink(mark, log.place_now(mark.time, mark.thread));
  });
}

}  // namespace

void add_range_events(EventLog& log) {
  add_ranges(log);
  add_operators(log);
  add_marks(log);
}

}  // namespace layertrace::query
