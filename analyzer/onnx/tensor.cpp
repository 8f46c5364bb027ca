#include "analyzer/onnx/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "analyzer/model/words.h"

namespace layertrace::onnx {
namespace {

struct KnownType {
  std::uint64_t number;
  std::string_view in_profile;  // in lower case
  std::string_view name;
  std::uint64_t bits;
};

constexpr auto kTypes = std::to_array<KnownType>({
    {1, "float", "f32", 32},
    {2, "uint8", "u8", 8},
    {3, "int8", "i8", 8},
    {4, "uint16", "u16", 16},
    {5, "int16", "i16", 16},
    {6, "int32", "i32", 32},
    {7, "int64", "i64", 64},
    {8, "string", "string", 0},
    {9, "bool", "bool", 8},
    {10, "float16", "f16", 16},
    {11, "double", "f64", 64},
    {12, "uint32", "u32", 32},
    {13, "uint64", "u64", 64},
    {14, "complex64", "c64", 64},
    {15, "complex128", "c128", 128},
    {16, "bfloat16", "bf16", 16},
    {17, "float8e4m3fn", "f8e4m3", 8},
    {18, "float8e4m3fnuz", "f8e4m3", 8},
    {19, "float8e5m2", "f8e5m2", 8},
    {20, "float8e5m2fnuz", "f8e5m2", 8},
    {21, "uint4x2", "u4", 4},
    {22, "int4x2", "i4", 4},
    {23, "float4e2m1x2", "f4e2m1", 4},
});

}  // namespace

ElementType ElementType::numbered(std::uint64_t number) {
  const KnownType* known = std::ranges::find(kTypes, number, &KnownType::number);
  if (known == kTypes.end()) return {fmt::format("type{}", number)};
  return {std::string(known->name), known->bits};
}

ElementType ElementType::named(std::string_view name) {
  const std::string lower = lower_case(name);
  const KnownType* known = std::ranges::find(kTypes, lower, &KnownType::in_profile);
  return known == kTypes.end() ? ElementType{lower} : numbered(known->number);
}

std::uint64_t Tensor::elements() const {
  return std::accumulate(dimensions.begin(), dimensions.end(), std::uint64_t{1}, std::multiplies());
}

std::string Tensor::text() const { return fmt::format("{}[{}]", type.name, fmt::join(dimensions, ",")); }

std::string text_of(std::span<const Tensor> tensors) {
  std::string text;
  for (const Tensor& tensor : tensors) text.append(text.empty() ? "" : " ").append(tensor.text());
  return text;
}

}  // namespace layertrace::onnx
