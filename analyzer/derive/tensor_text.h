#pragma once

// Reads lists of tensors: an engine's "f32[8,64] i64[8]", and an imported operator's "[[8,64],[]]" with "float,Scalar".

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layertrace::derive {

/// An imported operator's tensors, as an engine would list them.
std::string tensors_among(std::string_view shapes, std::string_view types);

/// Of the first tensor in an engine's list. None for a quantized type, whose elements share their scales.
std::optional<std::uint64_t> element_bytes(std::string_view tensors);

/// One of an imported operator's. Anything but a tensor has no type, and so no bytes.
struct Argument {
  bool is_known = false;
  std::string_view type;  // a literal
  double element_bytes = 0;
  std::vector<double> sizes;
};

std::vector<Argument> arguments_among(std::string_view shapes, std::string_view types);

}  // namespace layertrace::derive
