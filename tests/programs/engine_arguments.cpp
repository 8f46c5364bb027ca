// Passes the most awkward arguments and results that the engines' hooks must forward. With LIBRARY, it is the functions
// themselves, which have PyTorch's and llama.cpp's symbols and print what they get.
#include <array>
#include <cstdio>
#include <optional>

// NOLINTBEGIN(readability-identifier-naming,performance-unnecessary-value-param,modernize-use-equals-default)
namespace c10 {

struct SymInt {
  ~SymInt() {}  // so it is passed by its address
  long value;
};

template <class T>
struct ArrayRef {
  const T* data;
  std::size_t size;
};

}  // namespace c10

namespace at {

struct Tensor {
  ~Tensor() {}
  long value;
};

namespace _ops {

using Sizes = c10::ArrayRef<c10::SymInt>;

struct mm {
  static Tensor call(const Tensor& left, const Tensor& right);
};
struct mm_out {
  static Tensor& call(const Tensor& left, const Tensor& right, Tensor& out);
};
struct convolution {
  static Tensor call(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, Sizes stride,
                     Sizes padding, Sizes dilation, bool transposed, Sizes output_padding, c10::SymInt groups);
};
struct scaled_dot_product_attention {
  static Tensor call(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& mask,
                     double dropout, bool causal, std::optional<double> scale, bool grouped);
};

}  // namespace _ops
}  // namespace at

using at::Tensor;
using Batch = std::array<long, 7>;
extern "C" int llama_decode(void* context, Batch batch);

#ifdef LIBRARY

Tensor at::_ops::mm::call(const Tensor& left, const Tensor& right) { return {left.value * right.value}; }

Tensor& at::_ops::mm_out::call(const Tensor& left, const Tensor& right, Tensor& out) {
  out.value = left.value * right.value;
  return out;
}

Tensor at::_ops::convolution::call(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                                   Sizes stride, Sizes padding, Sizes dilation, bool transposed, Sizes output_padding,
                                   c10::SymInt groups) {
  for (const Sizes sizes : {stride, padding, dilation, output_padding})
    std::printf("%ld/%zu ", sizes.data->value, sizes.size);
  std::printf("%ld %d %ld\n", bias.value_or(weight).value, transposed ? 1 : 0, groups.value);
  return {input.value + weight.value};
}

Tensor at::_ops::scaled_dot_product_attention::call(const Tensor& query, const Tensor& key, const Tensor& value,
                                                    const std::optional<Tensor>& mask, double dropout, bool causal,
                                                    std::optional<double> scale, bool grouped) {
  std::printf("%ld %g %d %g %d\n", mask.value_or(key).value, dropout, causal ? 1 : 0, scale.value_or(0),
              grouped ? 1 : 0);
  return {query.value + key.value + value.value};
}

int llama_decode(void* /*context*/, Batch batch) { return static_cast<int>(batch.front() + batch.back()); }

#else

int main() {
  namespace ops = at::_ops;
  const Tensor two{2};
  const Tensor three{3};
  Tensor out{};
  const std::array<c10::SymInt, 4> sizes{{{10}, {11}, {12}, {13}}};
  const Tensor convolved = ops::convolution::call(two, three, Tensor{4}, {&sizes[0], 4}, {&sizes[1], 3}, {&sizes[2], 2},
                                                  true, {&sizes[3], 1}, {14});
  const Tensor attended = ops::scaled_dot_product_attention::call(two, three, three, Tensor{7}, 0.25, false, 0.5, true);
  std::printf("%ld %ld %ld %ld %d\n", ops::mm::call(two, three).value, ops::mm_out::call(three, three, out).value,
              convolved.value, attended.value, llama_decode(nullptr, {1, 0, 0, 0, 0, 0, 20}));
}

#endif
// NOLINTEND(readability-identifier-naming,performance-unnecessary-value-param,modernize-use-equals-default)
