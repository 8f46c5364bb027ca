#include "analyzer/derive/tensor_text.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace layertrace::derive {
namespace {

struct ElementType {
  std::string_view name;
  std::uint64_t bytes;
  std::string_view in_pytorch;
};

constexpr auto kTypes = std::to_array<ElementType>({
    {"f64", 8, "double"},
    {"f32", 4, "float"},
    {"f16", 2, "c10::Half"},
    {"bf16", 2, "c10::BFloat16"},
    {"f8e4m3", 1, "c10::Float8_e4m3fn"},
    {"f8e4m3", 1, "c10::Float8_e4m3fnuz"},
    {"f8e5m2", 1, "c10::Float8_e5m2"},
    {"f8e5m2", 1, "c10::Float8_e5m2fnuz"},
    {"i64", 8, "long int"},
    {"i64", 8, "long"},
    {"i32", 4, "int"},
    {"i16", 2, "short int"},
    {"i16", 2, "short"},
    {"i8", 1, "signed char"},
    {"u64", 8, "long unsigned int"},
    {"u32", 4, "unsigned int"},
    {"u16", 2, "short unsigned int"},
    {"u8", 1, "unsigned char"},
    {"bool", 1, "bool"},
    {"c64", 8, "c10::complex<float>"},
    {"c128", 16, "c10::complex<double>"},
});

/// Takes one off the front of a list, up to a comma that is in no brackets.
std::string_view take_item(std::string_view& list) {
  std::size_t end = 0;
  for (int depth = 0; end < list.size() && (depth != 0 || list[end] != ','); ++end)
    depth += list[end] == '[' ? 1 : list[end] == ']' ? -1 : 0;
  const std::string_view item = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return item;
}

}  // namespace

std::string tensors_among(std::string_view shapes, std::string_view types) {
  std::string tensors;
  if (shapes.size() < 2) return tensors;
  for (shapes = shapes.substr(1, shapes.size() - 2); !shapes.empty();) {
    const std::string_view shape = take_item(shapes);
    const ElementType* type = std::ranges::find(kTypes, take_item(types), &ElementType::in_pytorch);
    if (type == kTypes.end() && shape == "[]") continue;
    tensors.append(tensors.empty() ? "" : " ").append(type == kTypes.end() ? "" : type->name).append(shape);
  }
  return tensors;
}

std::optional<std::uint64_t> element_bytes(std::string_view tensors) {
  const ElementType* type = std::ranges::find(kTypes, tensors.substr(0, tensors.find('[')), &ElementType::name);
  return type == kTypes.end() ? std::nullopt : std::optional(type->bytes);
}

std::vector<Argument> arguments_among(std::string_view shapes, std::string_view types) {
  std::vector<Argument> arguments;
  if (shapes.size() < 2) return arguments;
  for (shapes = shapes.substr(1, shapes.size() - 2); !shapes.empty();) {
    std::string_view shape = take_item(shapes);
    const ElementType* type = std::ranges::find(kTypes, take_item(types), &ElementType::in_pytorch);
    Argument& argument = arguments.emplace_back();
    argument.is_known = type != kTypes.end() || shape == "[]";
    if (type == kTypes.end() || shape.size() < 2) continue;
    argument.type = type->name;
    argument.element_bytes = static_cast<double>(type->bytes);
    for (shape = shape.substr(1, shape.size() - 2); !shape.empty();) {
      const std::string_view text = take_item(shape);
      std::uint64_t size = 0;
      if (std::from_chars(text.data(), text.data() + text.size(), size).ec != std::errc()) argument.is_known = false;
      argument.sizes.push_back(static_cast<double>(size));
    }
  }
  return arguments;
}

}  // namespace layertrace::derive
