#include "analyzer/closeup/timelines.h"

#include <fmt/format.h>

#include <array>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/layer_path.h"
#include "analyzer/model/demangle.h"
#include "analyzer/model/event_names.h"

namespace layertrace::closeup {
namespace {

// Calls lie below every range of their thread.
constexpr std::size_t kCudaDepth = 1000;
constexpr std::size_t kFileDepth = 1001;
constexpr std::size_t kRecorderDepth = 1002;

Track track_of(ThreadId thread) { return {{}, index_of(thread)}; }

std::string describe(const Track& track, const Process& process) {
  // Above its low half, a stream's id only tells contexts apart.
  if (track.device) return fmt::format("GPU {}, stream {}", *track.device, static_cast<std::uint32_t>(track.id));
  const auto thread = process.threads.find(static_cast<ThreadId>(track.id));
  const Thread known = thread == process.threads.end() ? Thread() : thread->second;
  const std::string number = known.tid ? fmt::format("thread {}", *known.tid) : fmt::format("thread #{}", track.id);
  if (known.name.starts_with(number)) return known.name;
  return known.name.empty() ? number : fmt::format("{}, {}", number, known.name);
}

const char* category_of(const GpuWork& work) {
  if (work.kind != WorkKind::kCopy) return work.kind == WorkKind::kKernel ? "kernel" : "set";
  if (work.direction == CopyDirection::kHostToDevice) return "copy to device";
  return work.direction == CopyDirection::kDeviceToHost ? "copy to host" : "copy";
}

}  // namespace

Timelines::Timelines(const std::vector<Series>& all) {
  for (const Series& series : all) {
    const auto add_step = [&](const char* which, const Step& step) {
      timelines_.push_back({series.verdict_row, which, &step, static_cast<Nanos>(step.host_start),
                            static_cast<Nanos>(step.times["end_ns"].number())});
    };
    add_step(series.by_time.size() == 1 ? "only" : "typical", series.typical());
    if (series.by_time.size() > 1) add_step("slowest", series.slowest());
  }
}

void Timelines::listen(const analysis::Context& context) {
  EventBus& bus = context.bus;
  catalog_ = &context.catalog;
  bus.on<ProcessBegan>([this](const ProcessBegan& event) { on_process(event.process); });
  bus.on(this, &Timelines::on_steps);
  bus.on(this, &Timelines::on_work);
  bus.on(this, &Timelines::on_file);
  bus.on<derive::RangeClosed>([this, &tree = context.ranges](const derive::RangeClosed& range) {
    if (!range.thread || !range.timed) return;
    const derive::RangeNode& node = tree[range.node];
    add({track_of(*range.thread), node.depth},
        {range.start, range.end, node.inference ? "inferred layer" : "layer", {}, range.node});
  });
  bus.on<ApiCall>([this](const ApiCall& call) {
    add({track_of(call.thread), kCudaDepth}, {call.time - call.duration, call.time, "CUDA call", call.function});
  });
  bus.on<RecorderStall>([this](const RecorderStall& stall) {
    add({track_of(stall.thread), kRecorderDepth}, {stall.time, stall.time + stall.duration, "recorder's pause"});
  });
  bus.on<derive::LayerPath>([this, &tree = context.ranges](const derive::LayerPath& layer) {
    layers_[layer.node] = {std::string(tree[layer.node].name), std::string(layer.path)};
  });
}

/// Inferred layers come before the steps, which alone tell two processes with one pid apart.
void Timelines::on_process(const Process& process) {
  process_ = &process;
  for (Timeline& timeline : timelines_) {
    timeline.is_open = timeline.process == nullptr &&
                       timeline.step->times["pid"].number() == static_cast<double>(process.pid.value_or(0));
  }
}

void Timelines::on_steps(const derive::Steps& steps) {
  for (Timeline& timeline : timelines_) {
    if (!timeline.is_open) continue;
    const std::optional<std::size_t> row = timeline.step->row;
    timeline.is_open = row ? *row >= earlier_steps_ && *row < earlier_steps_ + steps.list.size()
                           : steps.list.empty() && process_->start <= timeline.start && timeline.start <= process_->end;
    if (timeline.is_open) {
      timeline.process = process_;
    } else {
      timeline.log = {};
    }
  }
  earlier_steps_ += steps.list.size();
}

void Timelines::on_work(const derive::PlacedWork& placed) {
  const GpuWork& work = placed.work;
  if (!work.duration) return;
  add({{work.device, work.stream}},
      {work.time, work.time + *work.duration, category_of(work), work.name, placed.origin.layer, placed.launch});
}

void Timelines::on_file(const FileAccess& access) {
  if (!access.duration) return;
  add({track_of(access.thread), kFileDepth},
      {access.time - *access.duration, access.time, kFileActionNames[static_cast<std::size_t>(access.action)],
       (*catalog_)[access.file].path});
}

void Timelines::add(const Lane& lane, const Span& span) {
  for (Timeline& timeline : timelines_) {
    if (timeline.is_open && span.end > timeline.start && span.start < timeline.end) timeline.log.add(lane, span);
  }
}

std::string Timelines::name_of(const Span& span) const {
  const std::string_view category = span.category;
  if (category == "kernel") return demangle((*catalog_)[span.name]);
  if (!category.ends_with("layer")) return (*catalog_)[span.name];
  const auto layer = layers_.find(span.layer);
  return layer == layers_.end() ? "" : layer->second.first;
}

void Timelines::finish(Tables& tables) const {
  struct Row : Span {
    const Timeline* timeline;
    Lane lane;
  };
  std::vector<Row> rows;
  for (const Timeline& timeline : timelines_) {
    if (timeline.process == nullptr) continue;
    for (const auto& [lane, spans] : timeline.log.lanes()) {
      for (const Span& span : spans) rows.push_back({span, &timeline, lane});
    }
  }
  const auto of_step = [](std::string_view column) {
    return [column](const Timeline& row) { return row.step->times[column]; };
  };
  tables.push_back(make_table<Timeline>(
      "timelines", "Each step in timeline_spans.", timelines_,
      {{"series", Unit::kId, "Its row of step_verdicts.", &Timeline::series},
       {"which", Unit::kText, "typical (the median), slowest or only.", &Timeline::which},
       {"pid", Unit::kId, "Its process.", of_step("pid")},
       {"rank", Unit::kId, "That one's.", of_step("rank")},
       {"index", Unit::kId, "As in steps.", of_step("index")},
       {"total_ns", Unit::kNanos, "As in step_times.", of_step("total_ns")},
       {"start_ns", Unit::kNanos, "When the host began it, since the capture began.", &Timeline::start},
       {"duration_ns", Unit::kNanos, "From then until its GPU work was done.",
        [](const Timeline& row) { return row.end - row.start; }},
       {"behind_ns", Unit::kNanos, "Of that, while the GPU was still at the step before.",
        [](const Timeline& row) { return large_count(row.step->times["start_ns"].number() - row.step->host_start); }},
       {"left_out", Unit::kCount, "Spans of threads that there was no room for.",
        [](const Timeline& row) { return row.log.left_out(); }}}));
  tables.push_back(make_table<Row>(
      "timeline_spans", "Each range, call and piece of GPU work that overlaps those steps.", rows,
      {{"timeline", Unit::kId, "Its row of timelines.",
        [&](const Row& row) { return row.timeline - timelines_.data(); }},
       {"track", Unit::kText, "Its thread or stream.",
        [](const Row& row) { return describe(row.lane.track, *row.timeline->process); }},
       {"on_gpu", Unit::kFlag, "Whether that is a stream.",
        [](const Row& row) { return row.lane.track.device.has_value(); }},
       {"lane", Unit::kId, "Lanes of one track are drawn in this order.",
        [](const Row& row) { return row.lane.depth; }},
       {"category", Unit::kText, "What it is.", &Row::category},
       {"name", Unit::kText, "Of the layer, function, file or kernel.",
        [&](const Row& row) { return null_if_empty(name_of(row)); }},
       {"path", Unit::kText, "The layer that it is, or that launched it.",
        [&](const Row& row) { return layers_.contains(row.layer) ? Cell(layers_.at(row.layer).second) : Cell(); }},
       {"start_ns", Unit::kNanos, "Since its timeline's start.",
        [](const Row& row) { return row.start - row.timeline->start; }},
       {"duration_ns", Unit::kNanos, "To its end.", [](const Row& row) { return row.end - row.start; }},
       {"count", Unit::kCount, "More than 1 where short spans were joined.", &Row::count},
       {"busy_ns", Unit::kNanos, "The sum of those that were.",
        [](const Row& row) { return null_unless(row.count > 1, row.busy); }},
       {"launch_track", Unit::kText, "The thread that launched it.",
        [](const Row& row) {
          return row.launch ? Cell(describe(track_of(row.launch->thread), *row.timeline->process)) : Cell();
        }},
       {"queued_ns", Unit::kNanos, "From its launch to its start.",
        [](const Row& row) { return row.launch ? Cell(row.start - row.launch->time) : Cell(); }}}));
}

}  // namespace layertrace::closeup
