#pragma once

// Reads the sizes and element type of a tensor, with no call of Python or of the dispatcher. A torch function mode or
// a tracer therefore never notices.

#include <cstdint>
#include <optional>
#include <span>

#include "preload/sys/text.h"

namespace layertrace::engines::pytorch {

/// at::Tensor.
struct Tensor {
  const void* implementation;
};

struct Shape {
  std::int64_t elements() const;
  std::int64_t bytes() const;

  /// Counted from the innermost, which is zero. It is 1 beyond the outermost.
  std::int64_t inner(std::size_t place) const { return place < sizes.size() ? sizes[sizes.size() - 1 - place] : 1; }

  std::span<const std::int64_t> sizes;  // the tensor's own, so not to be kept
  std::int32_t type;                    // c10::ScalarType
};

/// Finds what `shape_of` needs in the libraries that the code at an address uses. False if any of it is missing.
bool bind_tensors(const void* address_in_pytorch);

/// None for a tensor that is nested, sparse, quantized or symbolic.
std::optional<Shape> shape_of(const Tensor& tensor);

/// Builds a list such as "f32[1,64,768] i64[1,64]".
class TensorList {
 public:
  static constexpr int kLongest = 16;

  /// Only takes the hash and the bytes.
  TensorList() = default;
  explicit TensorList(sys::Text& text) : text_(&text.clear()) {}

  void add(const std::optional<Shape>& shape);
  bool is_full() const { return count_ == kLongest; }

  /// Empty if any tensor could not be read, since the others would pass for all.
  std::string_view text() const { return is_known_ ? text_->view() : ""; }
  bool has_text() const { return is_known_ && count_ != 0; }
  std::uint64_t hash() const { return hash_; }
  std::optional<std::int64_t> bytes() const { return is_known_ ? std::optional(bytes_) : std::nullopt; }

 private:
  sys::Text* text_ = nullptr;
  std::uint64_t hash_ = 0;
  int count_ = 0;
  bool is_known_ = true;
  std::int64_t bytes_ = 0;
};

}  // namespace layertrace::engines::pytorch
