#pragma once

#include <set>

#include "analyzer/analysis/growth.h"

namespace layertrace::analysis {

/// The time in which any of several things went on. Workers run side by side, and a server's recordings in turn.
class TimeCovered {
 public:
  void add(Nanos start, Nanos end) { spans_.emplace(start, end); }
  Nanos total() const;

 private:
  std::set<std::pair<Nanos, Nanos>> spans_;
};

/// The steady states of some processes.
class Exposure {
 public:
  void add(const Process& process, const SteadyState& steady);
  void add(const Exposure& other) { states_.insert(other.states_.begin(), other.states_.end()); }

  std::uint64_t steps() const;
  Nanos time() const;

 private:
  struct State {
    Nanos start;
    Nanos end;
    std::uint64_t steps;
  };

  std::map<const Process*, State> states_;
};

}  // namespace layertrace::analysis
