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
  bool decode(std::span<const std::uint8_t> payload, std::size_t records, std::vector<schema::Word>& rows);

 private:
  std::vector<std::uint32_t> starts_by_kind_;
  std::vector<schema::Word> values_;
};

}  // namespace layertrace::capture
