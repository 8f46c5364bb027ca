#pragma once

// A sampled heap has each block with a chance of one in its weight, whatever the others' fate. Sums of weights, and of
// weights times sizes, are then unbiased. Tensors and failed calls are always recorded.

#include <algorithm>
#include <cstdint>

namespace layertrace::schema {

constexpr std::uint64_t kLongestHeapInterval = 64U << 20U;

/// An interval of zero is no sampling.
constexpr std::uint32_t weight_of_sample(std::uint64_t size, std::uint64_t interval) {
  return size >= interval ? 1 : (interval - 1) / std::max<std::uint64_t>(size, 1) + 1;
}

}  // namespace layertrace::schema
