#pragma once

#include <array>
#include <bit>
#include <memory>
#include <optional>

#include "analyzer/model/ids.h"

namespace layertrace::derive {

/// Times by index, with room for only those that are there. Each of a million steps has several such sets, and uses
/// few of their places.
class SparseTimes {
 public:
  /// Leaves out those that equal `Time{}`: zero, or an empty optional.
  template <class Time, std::size_t kSize>
  void assign(const std::array<Time, kSize>& times) {
    static_assert(kSize <= 32);
    std::uint32_t present = 0;
    for (std::size_t index = 0; index < kSize; ++index) present |= (times[index] != Time{} ? 1U : 0U) << index;
    if (present != present_) times_ = std::make_unique<Array>(std::popcount(present));
    present_ = present;
    for (std::size_t place = 0; present != 0; present &= present - 1)
      times_[place++] = std::optional<Nanos>(times[std::countr_zero(present)]).value_or(0);
  }

  std::optional<Nanos> find(std::size_t index) const {
    if ((present_ >> index & 1U) == 0) return {};
    return times_[std::popcount(present_ & ((1U << index) - 1))];
  }

  Nanos operator[](std::size_t index) const { return find(index).value_or(0); }

  /// Of those whose bits are set.
  Nanos sum(std::uint32_t indices) const {
    Nanos total = 0;
    std::size_t place = 0;
    for (std::uint32_t left = present_; left != 0; left &= left - 1, ++place)
      total += (indices >> std::countr_zero(left) & 1U) != 0 ? times_[place] : 0;
    return total;
  }

 private:
  using Array = Nanos[];  // NOLINT(modernize-avoid-c-arrays): a vector would be twice the size

  std::uint32_t present_ = 0;
  std::unique_ptr<Array> times_;
};

}  // namespace layertrace::derive
