#include "analyzer/capture/gpu_assessment.h"

#include <fmt/format.h>

#include <algorithm>

namespace layertrace::capture {
namespace {

using Event = schema::GpuTracingEvent;
using Note = Definitions::GpuNote;

const Note* find(const Definitions& definitions, Event event) {
  const auto found = std::ranges::find(definitions.gpu_notes, event, &Note::event);
  return found == definitions.gpu_notes.end() ? nullptr : &*found;
}

std::string how_to_get_cupti(const Note& note) {
  const std::uint64_t major = note.driver_version / 1000;
  const std::string limit =
      major == 0 ? "" : fmt::format(", for CUDA {}.{} or older", major, note.driver_version % 1000 / 10);
  return fmt::format("Set LAYERTRACE_CUPTI to a libcupti.so from the CUDA toolkit or from NVIDIA's {} wheel{}.",
                     major == 11 || major == 12 ? fmt::format("nvidia-cuda-cupti-cu{}", major) : "nvidia-cuda-cupti",
                     limit);
}

std::string explain_failure(const Note& note) {
  if (note.text.find("MULTIPLE_SUBSCRIBERS") != std::string::npos)
    return "another profiler or a debugger holds CUPTI, which serves only one. Run the program without it.";
  return fmt::format("CUPTI did not start ({}). It may be too new for the driver or the GPU. {}", note.text,
                     how_to_get_cupti(note));
}

/// Empty if CUDA never loaded the shim, and nothing stood in its way.
std::string obstacle_to(const Definitions& definitions) {
  if (const Note* note = find(definitions, Event::kNotFound)) {
    return fmt::format("{}. {}",
                       note->text.empty() ? "CUPTI was not found" : fmt::format("CUPTI is unusable ({})", note->text),
                       how_to_get_cupti(*note));
  }
  if (const Note* note = find(definitions, Event::kFailed)) return explain_failure(*note);
  if (const Note* note = find(definitions, Event::kYielded)) {
    return fmt::format("the program had called {}, and CUPTI serves only one client. Turn its own profiler off.",
                       note->text);
  }
  if (const auto tool = definitions.notices.find(schema::NoticeCode::kOtherCudaTool); tool != definitions.notices.end())
    return fmt::format("CUDA loads another tool, {}. Unset CUDA_INJECTION64_PATH.", tool->second);
  if (definitions.notices.contains(schema::NoticeCode::kCuptiOff))
    return "CUPTI was turned off. Record without --cupti off or LAYERTRACE_CUPTI=off.";
  return definitions.offers_cuda_injection ? "" : "the version of Layertrace that made this capture had none.";
}

void assess_stop(const Definitions& definitions, StreamClock& clock, Process& process, Diagnostics& diagnostics) {
  const Note* yielded = find(definitions, Event::kYielded);
  const Note* stop = yielded != nullptr ? yielded : find(definitions, Event::kFatalError);
  if (stop == nullptr) return;
  process.gpu.stopped = clock.time(stop->time);
  const std::string cause =
      yielded == nullptr
          ? fmt::format("CUPTI shut itself down ({})", stop->text)
          : fmt::format("the program called {}, and CUPTI serves only one client; turn its own profiler off",
                        stop->text);
  diagnostics.add(Severity::kWarning, "gpu_tracing_stopped",
                  fmt::format("GPU times and device memory of {} end at {:.3f} s: {}.", process.label(),
                              static_cast<double>(*process.gpu.stopped) / 1e9, cause));
}

}  // namespace

void assess_gpu_tracing(const Stream& stream, const Definitions& definitions, StreamClock& clock, Process& process,
                        Diagnostics& diagnostics) {
  process.recorded.gpu = find(definitions, Event::kStarted) != nullptr ||
                         (definitions.gpu_notes.empty() && stream.lanes.contains(schema::kActivityLane));
  process.gpu.initialized = !definitions.gpu_notes.empty();
  if (!process.recorded.gpu) {
    const bool is_left_out = std::ranges::count(process.stretch.left_out, "cuda") != 0;
    process.gpu.obstacle = is_left_out ? "cuda was left out by --only or --skip." : obstacle_to(definitions);
    return;
  }
  assess_stop(definitions, clock, process, diagnostics);

  const auto report_loss = [&](std::string_view cause) {
    process.more_may_be_lost = true;
    diagnostics.add(Severity::kError, "gpu_records_missing",
                    fmt::format("Some CUDA calls and GPU work of {} are missing: {}.", process.label(), cause));
  };
  const bool ran_on = process.ending == Process::Ending::kUnknown && !process.gpu.stopped;
  // What was launched before a pause has long been delivered, or else its launches are found to lack their work.
  if ((find(definitions, Event::kFlushed) == nullptr || ran_on) && !process.stretch.is_cut())
    report_loss("CUPTI still held the last of them, a second's worth, or more if the GPU never paused");
  for (const Note& note : definitions.gpu_notes) {
    if (note.event == Event::kUncountedLoss) report_loss(note.text);
    if (note.event != Event::kKindRefused) continue;
    diagnostics.add(Severity::kWarning, "cupti_refused",
                    fmt::format("CUPTI refused to report {}, so there are none in these figures.", note.text));
  }
}

void report_clock_step(const Process& process, Diagnostics& diagnostics) {
  diagnostics.add(Severity::kWarning, "clock_step",
                  fmt::format("The system's clock was set while {} ran. CUPTI follows that clock, so a call or a "
                              "kernel in progress then has no time, or a wrong one.",
                              process.label()));
}

}  // namespace layertrace::capture
