// Each stream's work, and the layers that it is for.

#include "analyzer/derive/gpu_facts.h"
#include "analyzer/export/timeline.h"

namespace layertrace::exports {
namespace {

using derive::RangeNodeId;

/// As Kineto spells it: "Memcpy HtoD (Pageable -> Device)".
std::string name_of_copy(const GpuWork& work) {
  static constexpr std::array<std::string_view, 6> kDirections{"HtoH", "HtoD", "DtoH", "DtoD", "", "PtoP"};
  static constexpr std::array kHostMemories{"Unknown", "Pageable", "Pinned"};
  const std::string_view direction = kDirections[index_of(work.direction)];
  if (direction.empty()) return "Memcpy";
  const auto side = [&](char letter) { return letter == 'H' ? kHostMemories[index_of(work.host_memory)] : "Device"; };
  return fmt::format("Memcpy {} ({} -> {})", direction, side(direction.front()), side(direction.back()));
}

class Streams {
 public:
  explicit Streams(Timeline& timeline) : timeline_(timeline), context_(timeline.context()) {
    context_.bus.on(this, &Streams::on_work);
    context_.bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) {
      for (auto& [key, stream] : streams_) {
        close_layers(stream, 0, stream.busy_until);
        stream.work.finish();
      }
      streams_.clear();
      std::ranges::fill(answered_, 0);
    });
  }

 private:
  struct Stream {
    Timeline::Lanes work;
    Track layers;                   // declared once there are any
    std::vector<RangeNodeId> open;  // outermost first
    std::optional<std::size_t> step;
    Nanos busy_until = 0;
    Nanos last_start = 0;
  };

  Stream& stream_of(const GpuWork& work) {
    const std::pair key(work.device, work.stream);
    if (const auto known = streams_.find(key); known != streams_.end()) return known->second;
    const auto number = static_cast<std::uint32_t>(work.stream);
    Track row = Timeline::child_of(timeline_.gpu(work.device), Track::Kind::kRow, fmt::format("stream {}", number));
    row.tid = number;
    Track layers = row;
    layers.kind = Track::Kind::kPart;
    layers.name += " layers";
    return streams_.try_emplace(key, Stream{{timeline_, std::move(row), false}, std::move(layers)}).first->second;
  }

  void on_work(const derive::PlacedWork& placed) {
    static constexpr std::array kCategories{"kernel", "gpu_memcpy", "gpu_memset"};
    const GpuWork& work = placed.work;
    if (!context_.covers(work.time)) return;
    Stream& stream = stream_of(work);
    if (work.duration) follow_layers(stream, placed, work.time + *work.duration);

    const bool is_kernel = work.kind == WorkKind::kKernel;
    const std::string transfer = is_kernel ? "" : work.kind == WorkKind::kCopy ? name_of_copy(work) : "Memset (Device)";
    Slice& slice =
        timeline_.slice(kCategories[index_of(work.kind)], is_kernel ? timeline_.kernel_name(work.name) : transfer);
    slice.add("device", work.device);
    slice.add("context", work.stream >> 32U);
    slice.add("stream", static_cast<std::uint32_t>(work.stream));
    const std::uint64_t correlation = timeline_.correlation(work.correlation);
    if (correlation != 0) slice.add("correlation", correlation);
    if (work.graph_node != 0) slice.add("graph node id", work.graph_node);
    const std::string grid = fmt::format("[{}]", fmt::join(work.grid, ","));
    const std::string block = fmt::format("[{}]", fmt::join(work.block, ","));
    if (is_kernel) {
      describe_kernel(work, grid, block, slice);
    } else if (work.bytes != 0 || !timeline_.process().imported) {
      slice.add("bytes", work.bytes);
      if (work.duration > 0 && work.kind == WorkKind::kCopy)
        slice.arguments.push_back({"memory bandwidth (GB/s)", ratio(work.bytes, work.duration.value_or(0)).number()});
    }
    slice.add("layer", timeline_.survey().path_of(placed.origin.layer, context_.ranges));
    slice.add("step", placed.step);
    if (!work.duration) return timeline_.writer().instant(stream.work.first(), work.time, slice);
    if (has_arrow(placed)) slice.arrow = correlation;
    slice.is_arrow_head = true;
    stream.work.add(work.time, work.time + *work.duration, slice);
  }

  static void describe_kernel(const GpuWork& work, std::string_view grid, std::string_view block, Slice& slice) {
    constexpr std::array<std::uint32_t, 3> kUnknown{};
    if (work.grid != kUnknown) slice.arguments.push_back({"grid", Argument::Numbers{grid}});
    if (work.block != kUnknown) slice.arguments.push_back({"block", Argument::Numbers{block}});
    slice.add("registers per thread", work.registers);
    if (work.registers)
      slice.add("shared memory", std::uint64_t{work.dynamic_shared_bytes} + work.static_shared_bytes.value_or(0));
  }

  /// Only a launch's first work has one. Clocks that disagree would make it point backwards.
  bool has_arrow(const derive::PlacedWork& placed) {
    if (!placed.launch || !context_.covers(placed.launch->time) || placed.work.time < placed.launch->time) return false;
    const std::uint64_t mark = placed.launch_serial + 1;
    return std::exchange(answered_[mark % answered_.size()], mark) != mark;
  }

  /// A layer's slice lasts for a run of its work on the stream, within one step.
  void follow_layers(Stream& stream, const derive::PlacedWork& placed, Nanos end) {
    chain_.clear();
    for (RangeNodeId node = placed.origin.layer; node != RangeNodeId{}; node = context_.ranges[node].parent) {
      if (timeline_.survey().layer(node) != nullptr) chain_.push_back(node);
    }
    std::ranges::reverse(chain_);
    const Nanos start = std::max(placed.work.time, stream.last_start);
    const bool is_same_step = std::exchange(stream.step, placed.step) == placed.step;
    const std::size_t kept = is_same_step ? std::ranges::mismatch(chain_, stream.open).in1 - chain_.begin() : 0;
    close_layers(stream, kept, std::min(stream.busy_until, start));
    if (!chain_.empty() && stream.layers.id == 0) stream.layers = timeline_.declare(stream.layers);
    for (const RangeNodeId node : std::span(chain_).subspan(kept)) {
      Slice& slice = timeline_.slice(category::kGpuLayer, timeline_.survey().layer(node)->name);
      timeline_.describe_layer(node, slice);
      timeline_.writer().begin(stream.layers, start, slice);
      stream.open.push_back(node);
    }
    stream.last_start = start;
    stream.busy_until = std::max({stream.busy_until, start, end});
  }

  void close_layers(Stream& stream, std::size_t kept, Nanos time) {
    for (; stream.open.size() > kept; stream.open.pop_back()) timeline_.writer().end(stream.layers, time);
  }

  Timeline& timeline_;
  const analysis::Context& context_;
  std::map<std::pair<DeviceIndex, std::uint64_t>, Stream> streams_;
  std::vector<RangeNodeId> chain_;
  std::array<std::uint64_t, 4096> answered_{};  // the latest launches that have had work
};

}  // namespace

void add_gpu_work(Timeline& timeline) { timeline.add_part<Streams>(); }

}  // namespace layertrace::exports
