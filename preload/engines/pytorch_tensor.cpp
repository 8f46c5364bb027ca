#include "preload/engines/pytorch_tensor.h"

#include <functional>
#include <numeric>

#include "preload/runtime/local_symbol.h"
#include "preload/sys/word_map.h"

namespace layertrace::engines::pytorch {
namespace {

struct ElementType {
  std::string_view name;
  std::int64_t bytes = 0;
};

// By c10::ScalarType, whose numbers are in saved models and so do not change. Quantized and raw types have no name.
constexpr std::array<ElementType, 30> kTypes{{
    {"u8", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"f16", 2},
    {"f32", 4},
    {"f64", 8},
    {"c32", 4},
    {"c64", 8},
    {"c128", 16},
    {"bool", 1},
    {},
    {},
    {},
    {"bf16", 2},
    {},
    {},
    {},
    {},
    {},
    {},
    {},
    {"f8e5m2", 1},
    {"f8e4m3", 1},
    {"f8e5m2fnuz", 1},
    {"f8e4m3fnuz", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
}};

/// c10::SymIntArrayRef. A symbolic size reads as negative.
struct Sizes {
  const std::int64_t* data;
  std::size_t count;
};

using GetSizes = Sizes (*)(const void* implementation);
using GetType = std::int32_t (*)(const Tensor*, std::int32_t*);

constinit const void* const* plain_vtable = nullptr;
constinit GetSizes get_sizes = nullptr;
constinit GetType get_type = nullptr;

}  // namespace

[[gnu::hot]] std::int64_t Shape::elements() const {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

[[gnu::hot]] std::int64_t Shape::bytes() const { return elements() * kTypes[type].bytes; }

bool bind_tensors(const void* address_in_pytorch) {
  const auto find = [&]<class Pointer>(const char* name, Pointer& pointer) {
    pointer = reinterpret_cast<Pointer>(runtime::find_for_caller(name, address_in_pytorch));
    return pointer != nullptr;
  };
  // The C interface has sizes too, but for a tensor that has none it writes to the program's standard error.
  return find("_ZNK3c1010TensorImpl16sym_sizes_customEv", get_sizes) && find("aoti_torch_get_dtype", get_type) &&
         find("_ZTVN3c1010TensorImplE", plain_vtable);
}

[[gnu::hot]] std::optional<Shape> shape_of(const Tensor& tensor) {
  constexpr std::size_t kVtableHeader = 2;
  if (plain_vtable == nullptr) return {};
  if (*static_cast<const void* const*>(tensor.implementation) != plain_vtable + kVtableHeader) return {};
  const Sizes sizes = get_sizes(tensor.implementation);
  Shape shape{{sizes.data, sizes.count}, -1};
  get_type(&tensor, &shape.type);
  if (static_cast<std::size_t>(shape.type) >= kTypes.size() || kTypes[shape.type].bytes == 0) return {};
  if (std::ranges::any_of(shape.sizes, [](std::int64_t size) { return size < 0; })) return {};
  return shape;
}

[[gnu::hot]] void TensorList::add(const std::optional<Shape>& shape) {
  is_known_ = is_known_ && shape;
  if (!is_known_ || is_full()) return;
  bytes_ += shape->bytes();
  ++count_;
  hash_ = sys::mix(hash_, shape->sizes.size() * kTypes.size() + shape->type);
  for (const std::int64_t size : shape->sizes) hash_ = sys::mix(hash_, size);
  if (text_ == nullptr) return;
  *text_ << (count_ == 1 ? "" : " ") << kTypes[shape->type].name << "[";
  for (const std::int64_t& size : shape->sizes)
    *text_ << (&size == shape->sizes.data() ? "" : ",") << static_cast<std::uint64_t>(size);
  *text_ << "]";
}

}  // namespace layertrace::engines::pytorch
