#pragma once

#include <map>

#include "analyzer/analysis/leaks_rates.h"
#include "analyzer/derive/suppressions.h"

namespace layertrace::analysis {

enum class LeakKind { kGrowing, kUnreachable, kRetained };

/// What the scan proved lost.
struct Lost {
  Amount amount;
  std::int64_t direct_bytes = 0;
};

/// Through the steady state, over all processes in which a stack rose.
struct Growth {
  struct Rate {
    Cell cell() const { return ratio(bytes, units); }
    std::int64_t bytes = 0;
    std::int64_t units = 0;
  };

  void add(const Trend& trend, const SteadyState& steady, const Process& process);
  double bytes_per_second() const { return static_cast<double>(bytes) * 1e9 / static_cast<double>(time.total()); }

  Amount held;
  std::int64_t bytes = 0;
  Rate per_step;
  Rate per_request;
  TimeCovered time;
  Exposure exposure;
  std::optional<bool> levelling_off;
  LastingLayers layers;
  std::optional<Place> leader;
};

struct LeakRow {
  LeakKind kind;
  Place place;
  Amount amount;
  std::int64_t live_bytes = 0;
  std::optional<Lost> lost;  // none if no scan saw it
  const Growth* growth = nullptr;
  std::optional<std::size_t> group;
  double step_weight = 1;
  double time_weight = 1;
};

/// What could be told of one process.
struct LeakCheck {
  const Process* process;
  std::optional<SteadyState> steady;
  bool scanned;
  bool holds_memory;
  bool is_wrapper;
  std::vector<std::pair<Place, std::int64_t>> gains;  // of its growing stacks
};

struct Suppressed {
  void add(const LeakRow& row) {
    ++rows;
    amount += row.amount;
  }

  const derive::Suppression* suppression;
  std::size_t rows = 0;
  Amount amount;
};

using Rises = std::map<std::pair<Verdict, Place>, Growth>;
using LayerOf = std::function<Cell(const Growth&)>;

/// Context is left out: it is large in any long generation, and has a diagnostic of its own.
inline bool is_large(const Rises::value_type& rise) {
  const Verdict verdict = rise.first.first;
  return verdict != Verdict::kGrowing && verdict != Verdict::kContext && rise.second.bytes >= kLargeRise;
}

Table make_leaks_table(const std::vector<LeakRow>& rows, const LayerOf& layer_of, const Catalog& catalog,
                       const Output& output);
Table make_rises_table(const Rises& rises, const LayerOf& layer_of, const Output& output);
Table make_leak_checks_table(const std::vector<LeakCheck>& checks);
Table make_suppressions_table(const std::vector<Suppressed>& suppressed);

}  // namespace layertrace::analysis
