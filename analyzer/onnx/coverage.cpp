#include "analyzer/onnx/coverage.h"

#include <fmt/format.h>

#include "analyzer/onnx/layers.h"

namespace layertrace::onnx {
namespace {

using Obstacle = schema::ProfileObstacle;

constexpr std::string_view kUnseen = "the session was made in a way that the shim does not see";

/// Empty for a run that came after the profile's planned end, or that failed before its first node.
std::string_view reason_for_none(const RunLog::Session& session, const RunLog::Run& run) {
  switch (session.obstacle) {
    case Obstacle::kNone: break;
    case Obstacle::kProgramsOwn: return "the program has the runtime's profiler for itself";
    case Obstacle::kParallelMode: return "the session is in parallel mode, where nodes overlap";
    case Obstacle::kSharedThreads:
      return "the session shares its threads with others; LAYERTRACE_ENGINES=operators profiles it all the same";
    case Obstacle::kTooManySessions: return "only the first 64 sessions of a process are profiled";
    default: return kUnseen;
  }
  if (!run.clock_offset || session.profile_start) return {};
  if (session.is_profile_damaged) return "the runtime's profile could not be read";
  return "the process ended, or was killed, before the runtime had written its profile";
}

}  // namespace

void Coverage::add(const RunLog::Session& session, const RunLog::Run& run, bool has_nodes, std::size_t guesses) {
  ++runs_;
  if (has_nodes) {
    ++with_nodes_;
    last_with_nodes_ = runs_;
    guesses_ = std::max(guesses_, guesses);
    lacks_outline_ = lacks_outline_ || session.outline.empty();
  } else if (const std::string_view reason = reason_for_none(session, run); !reason.empty()) {
    ++missed_[reason];
  }
}

void Coverage::report(const std::string& model, const Process& process, Diagnostics& diagnostics) const {
  const std::string subject = fmt::format("{} in {}", model, process.label());
  for (const auto& [reason, count] : missed_) {
    const bool was_overwritten = reason == kUnseen && process.stretch.began == Edge::kOverwritten;
    diagnostics.add(Severity::kWarning, "onnx_nodes_missing",
                    fmt::format("{} of the {} runs of {} have no nodes: {}.", count, runs_, subject,
                                was_overwritten ? "--keep-last overwrote its name and its first runs" : reason));
  }
  if (with_nodes_ == 0) return;
  const bool has_all = with_nodes_ == runs_;
  const std::string some =
      fmt::format("{}{} of {} runs", with_nodes_ == last_with_nodes_ ? "the first " : "", with_nodes_, runs_);
  const std::string rest = fmt::format(" The others are under '{}{}'.", model, kUnprofiledSuffix);
  diagnostics.add(Severity::kInfo, "onnx_profiled_runs",
                  fmt::format("The layers of {} cover {}. The runtime's profiler adds microseconds to each node.{}",
                              subject, has_all ? "every run" : some, has_all ? "" : rest));
  if (guesses_ != 0) {
    diagnostics.add(Severity::kInfo, "onnx_places_guessed",
                    fmt::format("Nodes with no path in their names ({} in {}) were placed by their weights or their "
                                "neighbours, and are marked '{}'.",
                                guesses_, model, kGuessSuffix.substr(1)));
  }
  if (lacks_outline_) {
    diagnostics.add(Severity::kInfo, "onnx_weights_unknown",
                    fmt::format("The graph of {} could not be read, so its parameters are not known.", model));
  }
}

}  // namespace layertrace::onnx
