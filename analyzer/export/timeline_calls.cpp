// Calls of CUDA, of libraries and on files, and time that the tools took.

#include "analyzer/export/timeline.h"
#include "analyzer/model/event_names.h"
#include "analyzer/query/open_calls.h"

namespace layertrace::exports {
namespace {

class Calls {
 public:
  explicit Calls(Timeline& timeline) : timeline_(timeline), context_(timeline.context()) {
    EventBus& bus = context_.bus;
    bus.on<ApiCallBegan>([this](const ApiCallBegan& call) { open_.begin(call, call.correlation); });
    bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) { open_.clear(); });
    bus.on(this, &Calls::on_cuda_call);
    bus.on(this, &Calls::on_launch);
    bus.on(this, &Calls::on_library_call);
    bus.on(this, &Calls::on_file);
    bus.on<RecorderStall>([this](const RecorderStall& stall) {
      add_aside({stall.time + stall.duration, stall.thread}, stall.duration, "Recorder",
                timeline_.slice("recorder", "writing the capture"));
    });
    bus.on<EventsLost>([this](const EventsLost& loss) {
      add_aside(loss, 0, "Recorder", timeline_.slice("recorder", "events were lost"));
    });
    bus.on<CudaOverhead>([this](const CudaOverhead& overhead) {
      if (!context_.covers(overhead.time)) return;
      timeline_.lanes(timeline_.process_track(), "CUDA overhead", Track::Kind::kAside)
          .add(overhead.time, overhead.time + overhead.duration, timeline_.slice("overhead", overhead.cause));
    });
  }

 private:
  void add_aside(const Moment& end, Nanos duration, std::string_view track, const Slice& slice) {
    if (!context_.covers(end.time)) return;
    timeline_.lanes(timeline_.thread(end.thread), track, Track::Kind::kAside).add(end.time - duration, end.time, slice);
  }

  void on_cuda_call(const ApiCall& call) {
    const std::uint64_t correlation = timeline_.correlation(open_.end(call).value_or(0));
    if (!context_.covers(call.time)) return;
    const std::string& name = context_.catalog[call.function];
    const bool is_driver = name.starts_with("cu") && !name.starts_with("cuda");
    Slice& slice = timeline_.slice(is_driver ? "cuda_driver" : "cuda_runtime", name);
    if (correlation != 0) slice.add("correlation", correlation);
    if (call.error != 0) slice.add("error", call.error);
    slice.arrow = correlation;
    timeline_.lanes(timeline_.thread(call.thread), "CUDA calls", Track::Kind::kPart)
        .add(call.time - call.duration, call.time, slice);
  }

  void on_launch(const KernelLaunch& launch) {
    const std::string grid = fmt::format("[{}]", fmt::join(launch.grid, ","));
    const std::string block = fmt::format("[{}]", fmt::join(launch.block, ","));
    Slice& slice = timeline_.slice("launch", timeline_.kernel_name(launch.name));
    slice.arguments = {{"grid", Argument::Numbers{grid}}, {"block", Argument::Numbers{block}}};
    if (launch.failed) slice.add("failed", true);
    add_aside(launch, launch.duration, "Launches not seen on the GPU", slice);
  }

  /// Those of a PyTorch trace are its operators again.
  void on_library_call(const derive::LibraryCallEnded& call) {
    if (call.operation == derive::OperationId{}) return;
    const derive::LibraryOperation& what = context_.libraries[call.operation];
    const derive::RangeNode& around = context_.ranges[context_.open_ranges.innermost(call.thread)];
    if (around.name == context_.catalog[what.function]) return;
    Slice& slice = timeline_.slice("library", context_.catalog[what.function]);
    slice.add("shape", what.shape);
    slice.add("data_type", what.data_type);
    slice.add("flops", what.flops);
    slice.add("bytes", what.bytes);
    add_aside(call, call.duration, "Library calls", slice);
  }

  void on_file(const FileAccess& access) {
    if (access.file == FileId{} && access.bytes == 0) return;
    Slice& slice = timeline_.slice("file", kFileActionNames[index_of(access.action)]);
    slice.add("path", context_.catalog[context_.catalog[access.file].path]);
    if (access.action >= FileAction::kRead) slice.add("bytes", access.bytes);
    slice.add("offset", access.offset);
    if (access.failed) slice.add("failed", true);
    if (!access.duration) slice.add("untimed", true);
    add_aside(access, access.duration.value_or(0), "Files", slice);
  }

  Timeline& timeline_;
  const analysis::Context& context_;
  query::OpenCalls<Correlation> open_;
};

}  // namespace

void add_calls(Timeline& timeline) { timeline.add_part<Calls>(); }

}  // namespace layertrace::exports
