#include "analyzer/analysis/operator_bytes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

namespace layertrace::analysis {
namespace {

using derive::Argument;

using Operands = std::span<const Argument>;

double elements_of(const Argument& tensor) {
  double elements = 1;
  for (const double size : tensor.sizes) elements *= size;
  return elements;
}

// Each gives the bytes of the result. `macs` is zero where it is not known.

std::optional<double> nothing(Operands /*operands*/, double /*macs*/) { return 0; }

std::optional<double> broadcast(Operands operands, double /*macs*/) {
  Argument result;  // with its last dimension first
  for (const Argument& operand : operands) {
    // A tensor with no dimensions does not widen the result's type.
    if (operand.sizes.empty()) continue;
    result.element_bytes = std::max(result.element_bytes, operand.element_bytes);
    result.sizes.resize(std::max(result.sizes.size(), operand.sizes.size()), 1);
    for (std::size_t axis = 0; axis < operand.sizes.size(); ++axis) {
      if (result.sizes[axis] == 1) result.sizes[axis] = operand.sizes[operand.sizes.size() - 1 - axis];
    }
  }
  return elements_of(result) * result.element_bytes;
}

std::optional<double> product(Operands operands, double macs) {
  const Argument& left = operands[operands.size() - 2];
  if (macs == 0 || left.sizes.empty() || left.sizes.back() == 0) return {};
  return macs / left.sizes.back() * left.element_bytes;
}

std::optional<double> convolution(Operands operands, double macs) {
  const Argument& weight = operands[1];
  if (macs == 0 || weight.sizes.empty() || elements_of(weight) == 0) return {};
  return macs * weight.sizes.front() / elements_of(weight) * operands[0].element_bytes;
}

std::optional<double> attention(Operands operands, double /*macs*/) {
  const Argument& query = operands[0];
  const Argument& value = operands[2];
  if (query.sizes.empty() || value.sizes.empty() || query.sizes.back() == 0) return {};
  return elements_of(query) / query.sizes.back() * value.sizes.back() * query.element_bytes;
}

struct Rule {
  std::string_view names;  // without "aten::", or the underscore that ends the name of an operator in place
  std::size_t operands;    // the first arguments. A later tensor may be where the result goes
  std::optional<double> (*result)(Operands operands, double macs);
};

constexpr auto kRules = std::to_array<Rule>({
    {" linear matmul mm bmm mv ", 2, product},
    {" addmm addmv baddbmm _addmm_activation ", 3, product},
    {" conv1d conv2d conv3d cudnn_convolution miopen_convolution mkldnn_convolution ", 2, convolution},
    {" scaled_dot_product_attention _scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
     "_scaled_dot_product_cudnn_attention _scaled_dot_product_flash_attention_for_cpu _flash_attention_forward "
     "_efficient_attention_forward ",
     3, attention},
    {" relu gelu silu sigmoid tanh hardtanh leaky_relu clamp clamp_min neg abs exp log erf sqrt rsqrt reciprocal cos "
     "sin softmax _softmax log_softmax _log_softmax layer_norm native_layer_norm rms_norm _fused_rms_norm group_norm "
     "native_group_norm batch_norm native_batch_norm cudnn_batch_norm miopen_batch_norm ",
     1, broadcast},
    {" add sub mul div pow maximum minimum threshold_backward gelu_backward silu_backward ", 2, broadcast},
    {" copy ", 2, nothing},
    {" fill zero sum mean amax amin argmax argmin all any ", 1, nothing},
});

/// The number after `key` in "m=8 n=16 k=4".
std::optional<double> size_in(std::string_view shape, std::string_view key) {
  const std::size_t at = shape.find(key);
  std::uint64_t size = 0;
  if (at == std::string_view::npos) return {};
  if (std::from_chars(shape.data() + at + key.size(), shape.data() + shape.size(), size).ec != std::errc()) return {};
  return static_cast<double>(size);
}

}  // namespace

std::optional<double> bytes_of_operator(std::string_view name, const std::vector<Argument>& arguments,
                                        std::optional<double> flops) {
  constexpr std::string_view kPrefix = "aten::";
  if (!name.starts_with(kPrefix)) return {};
  name.remove_prefix(kPrefix.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  const std::string word = std::string(" ").append(name).append(" ");
  const Rule* rule =
      std::ranges::find_if(kRules, [&](const Rule& each) { return each.names.find(word) != std::string_view::npos; });
  if (rule == kRules.end() || arguments.size() < rule->operands) return {};

  const Operands operands = Operands(arguments).first(rule->operands);
  double read = 0;
  for (const Argument& operand : operands) {
    if (!operand.is_known) return {};
    if (flops && operand.type.starts_with('c')) return {};  // a complex multiply-add is not two FLOPs
    read += elements_of(operand) * operand.element_bytes;
  }
  const std::optional<double> written = rule->result(operands, flops.value_or(0) / 2);
  if (!written || read == 0) return {};
  return read + *written;
}

std::optional<double> bytes_of_library_call(const derive::LibraryOperation& call) {
  using Type = std::pair<std::string_view, double>;
  static constexpr auto kTypes =
      std::to_array<Type>({{"f16", 2}, {"bf16", 2}, {"f32", 4}, {"f64", 8}, {"complex_f32", 8}, {"complex_f64", 16}});
  // Narrower inputs have results of some other type. A convolution's input and attention's keys have no known size.
  const Type* type = std::ranges::find(kTypes, call.data_type, &Type::first);
  if (call.operation != Operation::kGemm || !call.flops || type == kTypes.end()) return {};
  double elements = 0;
  for (std::string_view rest = call.shape; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('+'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    const std::optional<double> m = size_in(part, "m=");
    const std::optional<double> n = size_in(part, "n=");
    const std::optional<double> k = size_in(part, "k=");
    if (!m || !n || !k) return {};
    elements += (*m * *k + *k * *n + *m * *n) * size_in(part, "batch=").value_or(1);
  }
  return elements * type->second;
}

}  // namespace layertrace::analysis
