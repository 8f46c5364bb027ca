#include "analyzer/derive/distribution.h"

#include <algorithm>
#include <bit>

namespace layertrace::derive {
namespace {

/// Keeps the top eight bits.
Nanos bucket_of(Nanos value) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value))) - 8;
  return dropped <= 0 ? value : (value >> dropped << dropped) + (Nanos{1} << (dropped - 1));
}

}  // namespace

Nanos median_of(std::vector<Nanos> durations) {
  const auto middle = durations.begin() + (std::ssize(durations) - 1) / 2;
  std::ranges::nth_element(durations, middle);
  return *middle;
}

void Distribution::add(Nanos value) {
  ++count_;
  values_.push_back(value);
  if (count_ > kExactUpTo) spill();
}

void Distribution::spill() {
  for (const Nanos value : values_) ++buckets_[bucket_of(value)];
  values_.clear();
}

std::optional<Nanos> Distribution::percentile(unsigned percent) const {
  if (count_ == 0) return {};
  std::uint64_t rank = std::max<std::uint64_t>((count_ * percent + 99) / 100, 1);
  if (exact()) {
    std::vector<Nanos> values = values_;
    const auto wanted = values.begin() + static_cast<std::ptrdiff_t>(rank - 1);
    std::ranges::nth_element(values, wanted);
    return *wanted;
  }
  std::vector<std::pair<Nanos, std::uint64_t>> buckets(buckets_.begin(), buckets_.end());
  std::ranges::sort(buckets);
  auto bucket = buckets.begin();
  for (; rank > bucket->second; ++bucket) rank -= bucket->second;
  return bucket->first;
}

}  // namespace layertrace::derive
