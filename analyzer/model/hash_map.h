#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <utility>

namespace layertrace {

/// std::hash leaves integers as they are, which would put aligned addresses in a fraction of the slots.
struct IntegerHash {
  template <class Integer>
  std::size_t operator()(Integer value) const {
    const __uint128_t product = static_cast<__uint128_t>(static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15ULL;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }

  template <class First, class Second>
  std::size_t operator()(const std::pair<First, Second>& pair) const {
    return (*this)((*this)(pair.first) ^ static_cast<std::uint64_t>(pair.second));
  }
};

/// For keys that are integers, ids, or pairs of them.
template <class Key, class Value>
using HashMap = tsl::robin_map<Key, Value, IntegerHash>;

}  // namespace layertrace
