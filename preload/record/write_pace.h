#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace layertrace::record {

/// Tells when writing holds the program up so much that recording should rest. Times are in nanoseconds.
class WritePace {
 public:
  /// Takes a write that began at `start`, and the time that its chunk took to compress. Returns how long to rest, or
  /// zero.
  std::uint64_t note(std::int64_t start, std::int64_t writing, std::int64_t compressing) {
    // A busy processor slows the compressing too, and by more. A process that was stopped has just one long write.
    const std::int64_t excess = std::clamp(writing - 4 * compressing, -kMostOfOneWrite, kMostOfOneWrite);
    const std::int64_t between = start - std::exchange(last_end_, start + writing);
    debt_ = std::max<std::int64_t>(debt_ - between / 4, 0);
    waited_ = (debt_ == 0 ? 0 : waited_) + writing;
    debt_ += excess;
    if (debt_ <= kMostDebt) return 0;
    debt_ = 0;
    return std::min(kRestForEachWait * waited_, kLongestRest);
  }

 private:
  static constexpr std::int64_t kMostDebt = 1'000'000'000;
  static constexpr std::int64_t kMostOfOneWrite = kMostDebt / 2;
  static constexpr std::int64_t kRestForEachWait = 9;
  static constexpr std::int64_t kLongestRest = 600'000'000'000;

  std::int64_t last_end_ = 0;
  std::int64_t debt_ = 0;    // waiting, beyond a fifth of the time
  std::int64_t waited_ = 0;  // since there was none
};

}  // namespace layertrace::record
