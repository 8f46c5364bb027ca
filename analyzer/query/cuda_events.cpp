// Calls of CUDA and of libraries, and the GPU's work.

#include <fmt/format.h>

#include "analyzer/derive/gpu_facts.h"
#include "analyzer/model/event_names.h"
#include "analyzer/query/event_log.h"
#include "analyzer/query/open_calls.h"

namespace layertrace::query {
namespace {

constexpr std::string_view kStart = "Since the capture began.";

Cell correlation_of(Correlation id) { return null_unless(is_known(id), id); }

void add_api_calls(EventLog& log) {
  struct Row : ApiCall {
    Correlation correlation = 0;
  };
  const Sink<Row> sink = log.open<Row>(
      "api_events", "Each call of the CUDA runtime or driver that is not inside another.",
      {{"start_ns", Unit::kNanos, kStart, [](const Row& row) { return row.time - row.duration; }},
       {"duration_ns", Unit::kNanos, "Host time.", [](const Row& row) { return row.duration; }},
       {"name", Unit::kText, "As in api_calls.", [](const Row& row) { return key_of(row.function); }, Key::kName},
       {"error", Unit::kId, "Its cudaError_t or CUresult: 0 is success, and 600 not ready. Null for a PyTorch trace.",
        [&log](const Row& row) { return null_unless(log.process().recorded.results, row.error); }},
       {"correlation", Unit::kId, "Shared, within its process, with the gpu_events that it gave.",
        [](const Row& row) { return correlation_of(row.correlation); }}});
  if (!sink) return;
  using Begun = std::pair<Correlation, Place>;
  auto* calls = log.keep<OpenCalls<Begun>>();
  EventBus& bus = log.context().bus;
  bus.on<ProcessBegan>([calls](const ProcessBegan& /*event*/) { calls->clear(); });
  bus.on<ApiCallBegan>([&log, calls](const ApiCallBegan& call) {
    calls->begin(call, {call.correlation, log.place_call(call.time, call.thread)});
  });
  bus.on<ApiCall>([&log, sink, calls](const ApiCall& call) {
    const std::optional<Begun> begun = calls->end(call);
    if (!log.context().covers(call.time)) return;
    sink({call, begun ? begun->first : 0},
         begun ? begun->second : log.place_call(call.time - call.duration, call.thread));
  });
}

void add_library_calls(EventLog& log) {
  using Row = derive::LibraryCallEnded;
  const auto what = [&log](const Row& row) -> const derive::LibraryOperation& {
    return log.context().libraries[row.operation];
  };
  const Sink<Row> sink = log.open<Row>(
      "library_events", "Each call of BLAS, cuBLAS, cuDNN or NCCL, or imported operator like them.",
      {{"start_ns", Unit::kNanos, kStart, [](const Row& row) { return row.time - row.duration; }},
       {"duration_ns", Unit::kNanos, "Host time.", &Row::duration},
       {"function", Unit::kText, "As in library_calls.", [what](const Row& row) { return key_of(what(row).function); },
        Key::kName},
       {"operation", Unit::kText, "gemm, convolution, attention, collective or other.",
        [what](const Row& row) { return kOperationNames[index_of(what(row).operation)]; }},
       {"shape", Unit::kText, "Its sizes.", [what](const Row& row) { return null_if_empty(what(row).shape); }},
       {"data_type", Unit::kText, "Of its inputs.",
        [what](const Row& row) { return null_if_empty(what(row).data_type); }},
       {"flops", Unit::kFlops, "Of one run, where the shape tells.",
        [what](const Row& row) { return what(row).flops; }},
       {"message_bytes", Unit::kBytes, "For a call of NCCL.", [what](const Row& row) { return what(row).bytes; }},
       {"error", Unit::kId, "The library's status, where that is known: 0 is success.", [&log](const Row& row) {
          return null_unless(row.error_is_known && log.process().recorded.results, row.error);
        }}});
  if (!sink) return;
  log.context().bus.on<Row>([&log, sink](const Row& call) {
    if (log.context().covers(call.time) && call.operation != derive::OperationId{})
      sink(call, log.place_call(call.time - call.duration, call.thread));
  });
}

/// Without CUPTI there is only the host's call, of which `work` then holds what is known.
struct Work {
  bool is_kernel() const { return work.kind == WorkKind::kKernel; }
  bool is_copy() const { return work.kind == WorkKind::kCopy; }

  const GpuWork& work;
  bool was_seen_on_gpu;
  std::optional<Nanos> launched;
  std::optional<Nanos> launch_duration;
  derive::Origin origin;
  bool failed = false;
};

std::vector<EventColumn<Work>> work_columns(const EventLog& log) {
  static constexpr std::array kKinds{"kernel", "copy", "set"};
  static constexpr std::array kHostMemories{"", "pageable", "pinned"};
  const auto shape = [](std::array<std::uint32_t, 3> GpuWork::*member) {
    return [member](const Work& row) {
      const auto& [x, y, z] = row.work.*member;
      return x == 0 && y == 0 && z == 0 ? Cell() : Cell(fmt::format("{}x{}x{}", x, y, z));
    };
  };
  const auto stack = [](const Work& row) { return key_of(row.origin.stack); };
  return {
      {"start_ns", Unit::kNanos, "When it began on the GPU. Null if it was not timed.",
       [](const Work& row) { return null_unless(row.work.duration.has_value(), row.work.time); }},
      {"duration_ns", Unit::kNanos, "Time on the GPU.", [](const Work& row) { return row.work.duration; }},
      {"kind", Unit::kText, "kernel, copy or set.", [](const Work& row) { return kKinds[index_of(row.work.kind)]; }},
      {"name", Unit::kText, "A kernel's, as in kernels.",
       [](const Work& row) { return null_unless(row.is_kernel(), key_of(row.work.name)); }, Key::kKernel},
      {"device", Unit::kId, "Its number within the process.",
       [](const Work& row) { return null_unless(row.was_seen_on_gpu, row.work.device); }},
      {"stream", Unit::kId, "CUDA's number for its stream.",
       [](const Work& row) { return null_unless(row.was_seen_on_gpu, static_cast<std::uint32_t>(row.work.stream)); }},
      {"launched_ns", Unit::kNanos, "When the host launched it, or its graph.", &Work::launched},
      {"launch_ns", Unit::kNanos, "Host time in that call. Null for a graph's node, and after a call's first work.",
       &Work::launch_duration},
      {"correlation", Unit::kId, "That of the call, in api_events.",
       [](const Work& row) { return correlation_of(row.work.correlation); }},
      {"in_graph", Unit::kFlag, "Whether it ran as a node of a CUDA graph.",
       [](const Work& row) { return null_unless(row.was_seen_on_gpu, row.work.graph_node != 0); }},
      {"failed", Unit::kFlag, "Whether the launch was refused, so that it never ran.", &Work::failed},
      {"grid", Unit::kText, "A kernel's blocks, as XxYxZ.", shape(&GpuWork::grid)},
      {"block", Unit::kText, "Threads in a block.", shape(&GpuWork::block)},
      {"registers", Unit::kCount, "For each thread.", [](const Work& row) { return row.work.registers; }},
      {"shared_bytes", Unit::kBytes, "Static and dynamic shared memory together.",
       [](const Work& row) {
         return null_unless(row.work.registers.has_value(),
                            std::uint64_t{row.work.dynamic_shared_bytes} + row.work.static_shared_bytes.value_or(0));
       }},
      {"bytes", Unit::kBytes, "Of a copy or a set. Null if a trace does not say.",
       [&log](const Work& row) {
         return null_unless(!row.is_kernel() && (row.work.bytes != 0 || !log.process().imported), row.work.bytes);
       }},
      {"copies", Unit::kCount, "1, or more for a batch that CUDA reports as one.",
       [](const Work& row) { return null_unless(row.is_copy(), row.work.copies); }},
      {"direction", Unit::kText, "A copy's, as in copies.",
       [](const Work& row) {
         return row.is_copy() ? Cell(kCopyDirectionNames[index_of(row.work.direction)]) : Cell();
       }},
      {"host_memory", Unit::kText, "pageable or pinned, where a copy has a side on the host.",
       [](const Work& row) { return null_if_empty(kHostMemories[index_of(row.work.host_memory)]); }},
      {"function", Unit::kText, "The library's call that launched it, as in library_calls.",
       [&log](const Work& row) {
         const derive::OperationId call = row.origin.operation;
         return call == derive::OperationId{} ? Cell() : key_of(log.context().libraries[call].function);
       },
       Key::kName},
      {"site", Unit::kText, "The innermost frame of its stack outside the C and C++ libraries.", stack, Key::kCudaSite},
      {"stack", Unit::kStack, "Where it was launched, or captured into a graph.", stack, Key::kCudaStack},
      {"stack_id", Unit::kId, "A number for that stack, which is quicker to group by.", stack}};
}

void add_gpu_work(EventLog& log) {
  const Sink<Work> sink =
      log.open<Work>("gpu_events", "Each kernel, copy and set. Its step, layer and thread are those of its launch.",
                     work_columns(log));
  if (!sink) return;
  EventBus& bus = log.context().bus;
  bus.on<derive::PlacedWork>([&log, sink](const derive::PlacedWork& placed) {
    if (!log.context().covers(placed.work.time)) return;
    Work row{placed.work, true, {}, placed.launch_duration, placed.origin};
    Place place{.step = placed.step, .layer = placed.origin.layer};
    if (placed.launch) {
      row.launched = placed.launch->time;
      place.tid = log.tid_of(placed.launch->thread);
    }
    sink(row, place);
  });
  const auto add_call = [&log, sink](const GpuWork& work, const Moment& end, Nanos duration, StackId stack,
                                     bool failed) {
    if (!log.context().covers(end.time)) return;
    Work row{work, false, end.time - duration, {}, {.stack = stack}, failed};
    if (duration != 0) row.launch_duration = duration;
    sink(row, log.place_call(end.time - duration, end.thread));
  };
  bus.on<KernelLaunch>([add_call](const KernelLaunch& launch) {
    add_call({.kind = WorkKind::kKernel, .name = launch.name, .grid = launch.grid, .block = launch.block}, launch,
             launch.duration, launch.stack, launch.failed);
  });
  bus.on<CopyCall>([add_call](const CopyCall& copy) {
    add_call({.kind = WorkKind::kCopy, .bytes = copy.bytes, .direction = copy.direction}, copy, copy.duration, {},
             false);
  });
}

}  // namespace

void add_cuda_events(EventLog& log) {
  add_api_calls(log);
  add_library_calls(log);
  add_gpu_work(log);
}

}  // namespace layertrace::query
