#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/engine_events.h"

namespace layertrace::derive {

/// Inferred, except where an engine counts its tokens.
enum class Phase : std::uint8_t { kUnknown, kWarmUp, kPrefill, kDecode, kSteady };
inline constexpr std::array kPhaseNames{"", "warm-up", "prefill", "decode", "steady"};

/// What a pass's tokens suggest: it takes in a prompt if it has more than one for each sequence.
inline Phase phase_of(const PassTokens& pass) {
  return pass.tokens > pass.sequences.value_or(1) ? Phase::kPrefill : Phase::kDecode;
}

/// Its times are the host's.
struct Step {
  Nanos duration() const { return end - start; }

  Nanos start;
  Nanos end;
  bool partial;
  std::optional<ThreadId> thread;  // if another's launches at the same time are not its own
  Phase phase = Phase::kUnknown;
  bool launched = true;  // false for work that was launched before the trace began; the times are then the GPU's
  std::optional<std::uint64_t> tokens;
  std::size_t pass = 0;  // among Steps::pass_names
};

/// A process's requests, tokens or passes, published before its events. There may be none, or millions, so
/// listeners keep a pointer: they last until the next process's.
struct Steps {
  /// The index of the one that made a launch. For work with no launch, give the time at which it ran, and no thread.
  std::optional<std::size_t> find(Nanos time, std::optional<ThreadId> thread) const;

  /// The same among `earlier`.
  std::optional<std::size_t> find_earlier(Nanos time, ThreadId thread) const;

  /// The index of the one that holds a whole call.
  std::optional<std::size_t> find_around(Nanos start, Nanos end, ThreadId thread) const;

  const std::string& name_of(const Step& step) const { return pass_names.empty() ? name : pass_names[step.pass]; }

  /// If one thread runs them all, the launches of any other are its helpers', so the steps lose their thread.
  void share_if_one_thread();

  std::string name;
  std::vector<Step> list;               // by start
  std::optional<float> confidence;      // if they were inferred
  std::vector<std::string> pass_names;  // none unless the steps are an engine's passes
  std::vector<Step> earlier;            // each thread's last before the window, whose GPU work the next may wait behind
};

inline const Steps kNoSteps{};

}  // namespace layertrace::derive
