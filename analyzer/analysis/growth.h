#pragma once

// Which of a process's stacks leak, and which only rose. docs/leaks.md gives the rules.

#include "analyzer/analysis/growth_watch.h"
#include "analyzer/derive/loading_time.h"

namespace layertrace::analysis {

enum class Verdict { kGrowing, kLevelledOff, kReplacing, kPerThread, kContext, kLoading, kSlight, kLate, kFlat };
inline constexpr std::array kVerdictNames{"growing", "levelled_off", "replacing", "per_thread", "context",
                                          "loading", "slight",       "late",      "flat"};

/// A rise of this much is worth a word, whatever explains it.
inline constexpr std::int64_t kLargeRise = 8 << 20;

/// A stack whose memory changed in the steady state.
struct Trend {
  Amount gain() const { return samples.back() - samples.front(); }

  /// The most that it held from the last sample on.
  Amount held() const;

  const StackHistory* history;
  std::vector<Amount> samples;  // from the first steady checkpoint, to the last or to its own clean-up
  Verdict verdict = Verdict::kFlat;
  std::optional<bool> levelling_off;
  const Trend* leader = nullptr;  // of the stacks that are one leak with it
};

/// The bytes of a stack that the scan proved lost.
using LostBytes = std::function<std::int64_t(Place)>;

/// None if the process has no steady state.
std::vector<Trend> judge_growth(const ProcessHistory& process, const Catalog& catalog, derive::LoadingTime& loading,
                                const LostBytes& lost);

}  // namespace layertrace::analysis
