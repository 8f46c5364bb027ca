#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace layertrace::derive {

/// "blk.12.attn" is the pattern "blk.*.attn" with the number 12.
struct NumberedName {
  std::string pattern;
  std::uint64_t number;
};

/// By the last number in the name, if it has one.
std::optional<NumberedName> split_number(std::string_view name);

}  // namespace layertrace::derive
