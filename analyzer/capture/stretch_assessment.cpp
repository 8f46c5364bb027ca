#include "analyzer/capture/stretch_assessment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace layertrace::capture {
namespace {

double seconds(Nanos time) { return static_cast<double>(time) / 1e9; }
double megabytes(std::uint64_t bytes) { return static_cast<double>(bytes) / 1e6; }

std::string beginning_of(const Process& process) {
  constexpr std::array kCauses{"",
                               "after the delay",
                               "on request",
                               "",
                               "after a pause for slow output",
                               "the oldest that the flight recorder kept"};
  if (!process.stretch.is_late()) return "its start";
  return fmt::format("{:.3f} s ({})", seconds(process.start), kCauses[index_of(process.stretch.began)]);
}

std::string end_of(const Process& process) {
  constexpr std::array kCauses{"", "the end of the duration", "on request", "the size cap", "for slow output", ""};
  if (!process.stretch.is_cut()) return process.ending == Process::Ending::kUnknown ? "its last record" : "its end";
  return fmt::format("{:.3f} s ({})", seconds(process.end), kCauses[index_of(process.stretch.ended)]);
}

}  // namespace

void assess_stretch(const Process& process, const Circumstances& circumstances, Diagnostics& diagnostics) {
  const Stretch& stretch = process.stretch;
  if (stretch.is_part()) {
    diagnostics.add(
        Severity::kInfo, "recorded_in_part",
        fmt::format("The rest of the run: {} was recorded from {} to {}.{}", process.label(), beginning_of(process),
                    end_of(process), stretch.is_late() ? " Older blocks and mapped files are in no figure." : ""));
  }
  if (stretch.overwritten_events != 0) {
    diagnostics.add(
        Severity::kInfo, "overwritten",
        fmt::format("Older events: the flight recorder overwrote {} of {}, to keep the last {:.3g} MB.",
                    stretch.overwritten_events, process.label(), megabytes(circumstances.choices.kept_bytes)));
  }
  if (!stretch.left_out.empty()) {
    diagnostics.add(Severity::kInfo, "left_out",
                    fmt::format("Left out of {} by --only, --skip or --programs: {}.", process.name(),
                                fmt::join(stretch.left_out, ", ")));
  }
}

void report_nothing_recorded(Edge cause, Diagnostics& diagnostics) {
  diagnostics.add(Severity::kWarning, "nothing_recorded",
                  cause == Edge::kSizeCap ? "Nothing was recorded before the size cap was reached."
                                          : "Nothing was recorded: the program has made no call since the delay ran "
                                            "out, or it was paused and `layertrace start` has not been run.");
}

void report_size_cap(const Circumstances& circumstances, Diagnostics& diagnostics) {
  diagnostics.add(Severity::kWarning, "size_cap",
                  fmt::format("Recording stopped at the size cap of {:.4g} MB, and later processes were not recorded. "
                              "Raise --max-size, record less with --skip, or keep the end with --keep-last.",
                              megabytes(circumstances.choices.most_bytes)));
}

}  // namespace layertrace::capture
