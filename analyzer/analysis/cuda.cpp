// What the host's calls of the CUDA runtime show. They say nothing of when, or for how long, the GPU worked.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/model/demangle.h"

namespace layertrace::analysis {
namespace {

struct Tally {
  void add(Nanos duration, bool failed) {
    ++calls;
    errors += failed ? 1 : 0;
    time += duration;
  }

  std::uint64_t calls = 0;
  std::uint64_t errors = 0;
  Nanos time = 0;
  std::uint64_t bytes = 0;
  std::optional<std::int64_t> first_error;
};

struct LaunchShape {
  bool operator<(const LaunchShape& other) const {
    return std::tie(name, grid, block, shared_bytes) <
           std::tie(other.name, other.grid, other.block, other.shared_bytes);
  }

  NameId name;
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::uint64_t shared_bytes;
};

class CudaAnalysis final : public Analysis {
 public:
  explicit CudaAnalysis(const Context& context) : context_(context) {
    context.bus.on<ApiCall>([this](const ApiCall& call) {
      if (!context_.covers(call.time)) return;
      Tally& tally = calls_[call.function];
      tally.add(call.duration, call.error != 0);
      if (call.error != 0 && !tally.first_error) tally.first_error = call.error;
    });
    context.bus.on<KernelLaunch>([this](const KernelLaunch& launch) {
      if (context_.covers(launch.time))
        launches_[{launch.name, launch.grid, launch.block, launch.shared_bytes}].add(launch.duration, launch.failed);
    });
    context.bus.on<CopyCall>([this](const CopyCall& copy) {
      if (!context_.covers(copy.time)) return;
      copies_[copy.direction].add(copy.duration, false);
      copies_[copy.direction].bytes += copy.bytes;
    });
  }

  void finish(Output& output) override {
    output.tables.push_back(kernels());
    output.tables.back().sort_by("calls");
    output.tables.push_back(api_calls());
    output.tables.back().sort_by("total_ns");
    output.tables.push_back(copies());
    output.tables.push_back({"devices",
                             "Each GPU. Not recorded.",
                             {{"name", Unit::kText, "The model."},
                              {"busy_ns", Unit::kNanos, "The union of its kernels, copies and sets."},
                              {"span_ns", Unit::kNanos, "From its first work to its last."}}});
    diagnose(output);
  }

 private:
  Table kernels() const {
    using Row = decltype(launches_)::value_type;
    const auto shape = [](const std::array<std::uint32_t, 3>& sizes) {
      return fmt::format("{}", fmt::join(sizes, "x"));
    };
    return make_table<Row>(
        "kernels", "Each kernel and launch shape.", launches_,
        {{"name", Unit::kText, "Demangled, or null for a kernel that was not registered with the runtime.",
          [&](const Row& row) { return null_if_empty(demangle(context_.catalog[row.first.name])); }},
         {"grid", Unit::kText, "Blocks, as XxYxZ.", [&](const Row& row) { return shape(row.first.grid); }},
         {"block", Unit::kText, "Threads in a block, as XxYxZ.",
          [&](const Row& row) { return shape(row.first.block); }},
         {"dynamic_shared_bytes", Unit::kBytes, "Shared memory asked for at launch.",
          [](const Row& row) { return row.first.shared_bytes; }},
         {"calls", Unit::kCount, "Launches that the runtime accepted.",
          [](const Row& row) { return row.second.calls - row.second.errors; }},
         {"errors", Unit::kCount, "Launches that it refused.", [](const Row& row) { return row.second.errors; }},
         {"launch_ns", Unit::kNanos, "Host time in the launch calls.", [](const Row& row) { return row.second.time; }},
         {"total_ns", Unit::kNanos, "Time on the GPU. Not recorded."}});
  }

  Table api_calls() const {
    using Row = decltype(calls_)::value_type;
    return make_table<Row>(
        "api_calls", "Each CUDA function.", calls_,
        {{"name", Unit::kText, "Without a version or stream suffix.",
          [&](const Row& row) { return context_.catalog[row.first]; }},
         {"calls", Unit::kCount, "All calls.", [](const Row& row) { return row.second.calls; }},
         {"errors", Unit::kCount, "Calls that did not return cudaSuccess.",
          [](const Row& row) { return row.second.errors; }},
         {"first_error", Unit::kId, "The cudaError_t of the first of those.",
          [](const Row& row) { return row.second.first_error; }},
         {"total_ns", Unit::kNanos, "Host time in the calls.", [](const Row& row) { return row.second.time; }}});
  }

  Table copies() const {
    using Row = decltype(copies_)::value_type;
    constexpr std::array kDirections{"host_to_host", "host_to_device", "device_to_host", "device_to_device",
                                     "unspecified"};
    return make_table<Row>(
        "copies", "CUDA copies in each direction.", copies_,
        {{"direction", Unit::kText, "As the call states it; unspecified for cudaMemcpyDefault.",
          [&](const Row& row) { return kDirections[static_cast<std::size_t>(row.first)]; }},
         {"calls", Unit::kCount, "Calls that succeeded.", [](const Row& row) { return row.second.calls; }},
         {"total_bytes", Unit::kBytes, "Their sizes.", [](const Row& row) { return row.second.bytes; }},
         {"call_ns", Unit::kNanos, "Host time in the calls, which for an asynchronous copy is not the copy's time.",
          [](const Row& row) { return row.second.time; }}});
  }

  bool driver_was_loaded(const Output& output) const {
    return std::ranges::any_of(output.processes, [&](const Process* process) {
      return std::ranges::any_of(
          process->modules, [&](ModuleId id) { return context_.catalog[id].file_name().starts_with("libcuda.so"); });
    });
  }

  void diagnose(Output& output) const {
    if (!calls_.empty()) {
      output.diagnostics.add(
          Severity::kWarning, "no_gpu_times",
          "GPU times: only the host's calls of a shared libcudart are recorded, and not those inside "
          "cuBLAS, cuDNN or NCCL. A layer's time is the host's, and may miss work that it launched.");
    } else if (driver_was_loaded(output)) {
      output.diagnostics.add(
          Severity::kWarning, "cuda_not_observed",
          "CUDA: the driver was loaded, but no call was seen. Only calls of a shared libcudart can be; "
          "nvcc links it statically unless given -cudart shared.");
    } else if (output.recorded(&Recorded::cuda_runtime)) {
      output.diagnostics.add(Severity::kInfo, "no_cuda_calls", "GPU: no call of a shared libcudart was seen.");
    }
  }

  Context context_;
  std::map<NameId, Tally> calls_;
  std::map<LaunchShape, Tally> launches_;
  std::map<CopyDirection, Tally> copies_;
};

}  // namespace

std::unique_ptr<Analysis> make_cuda(const Context& context) { return std::make_unique<CudaAnalysis>(context); }

}  // namespace layertrace::analysis
