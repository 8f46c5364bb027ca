// What is missing of the GPU's side, and why. It has diagnostics and no table.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/gpu_facts.h"

namespace layertrace::analysis {
namespace {

std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural_ending = "s") {
  return counted(static_cast<double>(count), noun, plural_ending);
}

class GpuCoverage final : public Analysis {
 public:
  explicit GpuCoverage(const Context& context) : context_(context) {
    context.bus.on<ApiCall>([this](const ApiCall& call) {
      called_ = true;
      succeeded_ = succeeded_ || call.error == 0;
    });
    context.bus.on<derive::PlacedWork>([this](const derive::PlacedWork& placed) {
      if (!context_.covers(placed.work.time)) return;
      untimed_ += placed.work.duration ? 0 : 1;
      unlaunched_ += placed.launch ? 0 : 1;
    });
    context.bus.on<derive::SubmissionsUnanswered>(
        [this](const derive::SubmissionsUnanswered& event) { unanswered_ = event.count; });
    context.bus.on(this, &GpuCoverage::on_process_end);
  }

  void finish(Output& output) override {
    for (const Diagnostic& found : found_) output.diagnostics.add(found.severity, found.code, found.message);
    if (untimed_ != 0) {
      output.diagnostics.add(Severity::kWarning, "untimed_gpu_work",
                             fmt::format("{} of GPU work had no time from CUPTI, as happens to what is still running "
                                         "at exit. They count as calls, and add nothing to any time.",
                                         count_of(untimed_, "piece")));
    }
    if (unlaunched_ != 0) {
      output.diagnostics.add(Severity::kInfo, "gpu_work_without_launch",
                             fmt::format("Launches: {} of GPU work had none on record, and belong to no layer.",
                                         count_of(unlaunched_, "piece")));
    }
    if (!used_cuda_ && output.recorded(&Recorded::cuda_runtime))
      output.diagnostics.add(Severity::kInfo, "no_cuda_calls", "GPU: the program did not start CUDA.");
  }

 private:
  void on_process_end(const ProcessEnded& event) {
    const Process& process = event.process;
    const bool loaded_driver = std::ranges::any_of(
        process.modules, [&](ModuleId id) { return context_.catalog[id].file_name().starts_with("libcuda.so"); });
    if (process.recorded.gpu) {
      check_answers(process);
    } else if (process.imported) {
      found_.push_back({called_ ? Severity::kWarning : Severity::kInfo, "no_gpu_activity",
                        fmt::format("GPU: {} has {}no GPU activity, so a layer's time is the host's.", process.command,
                                    called_ ? "CUDA calls but " : "")});
    } else if (called_ || process.gpu.initialized || (loaded_driver && !process.gpu.obstacle.empty())) {
      explain_absence(process);
    } else if (loaded_driver && !process.forked) {
      found_.push_back({Severity::kWarning, "cuda_not_observed",
                        fmt::format("CUDA: {} loaded the driver, which never called the shim. Either CUDA did not "
                                    "start, or CUDA_INJECTION64_PATH was taken out of the environment.",
                                    process.name())});
    }
    used_cuda_ = used_cuda_ || called_ || process.gpu.initialized || loaded_driver;
    called_ = succeeded_ = false;
    unanswered_ = 0;
  }

  void explain_absence(const Process& process) {
    std::string why = process.gpu.obstacle;
    if (why.empty() && !succeeded_) why = "no CUDA call succeeded.";
    if (why.empty() && process.forked) why = "it was forked after CUDA had started. Start workers by spawn or exec.";
    if (why.empty()) why = "the driver never called the shim. Leave CUDA_INJECTION64_PATH in the environment.";
    found_.push_back({Severity::kWarning, "no_gpu_times",
                      fmt::format("GPU times of {}: {} Without them only calls of a shared libcudart are seen, and a "
                                  "layer's time is the host's.",
                                  process.name(), why)});
  }

  void check_answers(const Process& process) {
    // A call that was under way as recording began is there only in part.
    if (unanswered_ <= (process.stretch.is_late() ? process.threads.size() : 0) || process.lost_events != 0 ||
        process.gpu.stopped)
      return;
    found_.push_back(
        {Severity::kError, "gpu_records_missing",
         fmt::format("CUPTI delivered nothing for {} of {}.{}", count_of(unanswered_, "launch", "es"), process.label(),
                     process.more_may_be_lost   ? ""
                     : process.stretch.is_cut() ? " If it is still running, they will come within a second or two."
                                                : " Another profiler may have taken it over unseen, or "
                                                  "other threads were still launching at exit.")});
  }

  Context context_;
  std::vector<Diagnostic> found_;
  bool used_cuda_ = false;
  std::uint64_t untimed_ = 0;
  std::uint64_t unlaunched_ = 0;

  // Of the current process.
  bool called_ = false;
  bool succeeded_ = false;
  std::uint64_t unanswered_ = 0;
};

}  // namespace

std::unique_ptr<Analysis> make_gpu_coverage(const Context& context) { return std::make_unique<GpuCoverage>(context); }

}  // namespace layertrace::analysis
