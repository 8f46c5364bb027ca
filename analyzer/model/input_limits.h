#pragma once

// What an input may ask of the reader. Each limit is far above real use; docs/untrusted-input.md has the figures.

#include <cstdint>
#include <string_view>

namespace layertrace {

struct InputLimit {
  /// Throws Error if `amount` is past it, unless LAYERTRACE_INPUT_LIMITS is off.
  void enforce(std::uint64_t amount, std::string_view input) const {
    if (amount > most) [[unlikely]]
      refuse(input);
  }

  void refuse(std::string_view input) const;

  std::uint64_t most;
  std::string_view fault;  // follows the input's name, with {} for `most`
};

/// Each stored byte may stand for so many. What goes beyond that counts against kExcessBytes.
inline constexpr std::uint64_t kFreeExpansion = 1024;

constexpr std::uint64_t excess_of(std::uint64_t stored, std::uint64_t expanded) {
  return expanded / kFreeExpansion < stored ? 0 : expanded - stored * kFreeExpansion;
}

inline constexpr InputLimit kExcessBytes{64U << 20U, "expands to over 1024 times its size, by more than {} bytes"};
inline constexpr InputLimit kNameBytes{256U << 10U, "has a name of more than {} bytes"};
inline constexpr InputLimit kStackFrames{8192, "has a stack of more than {} frames"};
inline constexpr InputLimit kInlinedCalls{1024, "has an address with more than {} inlined calls"};
inline constexpr InputLimit kSpoolBlocks{1U << 20U, "has more than {} blocks"};
inline constexpr InputLimit kLayerPathBytes{256U << 20U, "has layers whose paths take more than {} bytes in all"};

}  // namespace layertrace
