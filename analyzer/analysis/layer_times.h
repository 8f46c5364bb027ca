#pragma once

#include <unordered_map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/distribution.h"
#include "analyzer/derive/steps.h"

namespace layertrace::analysis {

/// How long whole calls take.
class Latencies {
 public:
  void add(Nanos duration);

  std::optional<Nanos> mean() const;
  /// Of a sample, so none for a single call.
  std::optional<Nanos> deviation() const;
  /// The 0th and the 100th are always exact.
  std::optional<Nanos> percentile(unsigned percent) const;
  bool exact() const { return distribution_.exact(); }

 private:
  derive::Distribution distribution_;
  std::uint64_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // of the differences from the mean
  Nanos shortest_ = 0;
  Nanos longest_ = 0;
};

/// The calls of each layer, as the host saw them.
class LayerTimes {
 public:
  struct InPhase {
    std::uint64_t calls = 0;
    std::optional<Nanos> total;
    derive::Distribution durations;
  };
  struct Figures {
    std::uint64_t calls = 0;
    std::uint64_t untimed = 0;
    std::uint64_t unfinished = 0;
    std::uint64_t captured = 0;
    std::uint64_t followed_to_gpu = 0;
    Nanos first_start = 0;
    Nanos total = 0;
    Nanos self = 0;
    Latencies latencies;
    std::map<derive::Phase, InPhase> phases;
  };

  explicit LayerTimes(const Context& context);

  /// Null if the host never entered it.
  const Figures* find(derive::RangeNodeId layer) const;
  Figures take(derive::RangeNodeId layer);

 private:
  void on_range(const derive::RangeClosed& range);
  derive::Phase phase_of(const derive::RangeClosed& range) const;

  Context context_;
  std::unordered_map<derive::RangeNodeId, Figures> figures_;

  // Of the current process.
  Nanos gpu_followed_until_ = -1;
  const derive::Steps* steps_ = &derive::kNoSteps;
};

}  // namespace layertrace::analysis
