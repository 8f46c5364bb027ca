#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/model/hash_map.h"
#include "analyzer/model/ids.h"

namespace layertrace::derive {

/// By nearest rank, as below. There must be some.
Nanos median_of(std::vector<Nanos> durations);

/// Percentiles of durations in bounded memory: exact up to kExactUpTo of them, and within 0.4% beyond.
class Distribution {
 public:
  static constexpr std::size_t kExactUpTo = 4096;

  void add(Nanos value);

  /// By nearest rank, so an exact one is always a value that occurred.
  std::optional<Nanos> percentile(unsigned percent) const;

  bool exact() const { return buckets_.empty(); }

 private:
  void spill();

  std::vector<Nanos> values_;
  HashMap<Nanos, std::uint64_t> buckets_;  // by the middle of each
  std::uint64_t count_ = 0;
};

}  // namespace layertrace::derive
