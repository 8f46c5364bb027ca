#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schema/records.h"

namespace layertrace::capture {

/// Turns the payload of an event chunk back into rows. It trusts nothing in it.
class ChunkDecoder {
 public:
  /// False unless the payload is well formed and holds exactly `records` records.
  ///
  /// `kinds` is a mask as in a chunk's header, and others are left out. If any are, a last row of no kind has the time
  /// at which the chunk ends.
  bool decode(std::span<const std::uint8_t> payload, std::size_t records, std::vector<schema::Word>& rows,
              std::uint64_t kinds = ~std::uint64_t{0});

 private:
  std::vector<std::uint32_t> starts_by_kind_;
};

}  // namespace layertrace::capture
