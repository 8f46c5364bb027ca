// Counts the multiply-adds of a module at ATen's entry points, which are what at::mm and its like compile to in any
// C++ extension. A dispatch mode or a function mode would see the same, but each turns fast paths off and so changes
// results. A name spells its parameters, so a version with others does not come here.

#include "preload/engines/pytorch_products.h"

#include "preload/engines/adapter.h"
#include "preload/engines/pytorch_nodes.h"
#include "preload/engines/pytorch_tensor.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/local_symbol.h"

namespace layertrace::engines::pytorch {

// These travel as PyTorch's own types do, on any processor.

/// A result by value, which is made in a place that the caller names. It is never moved, or the link would fail.
struct NewTensor : Tensor {
  NewTensor(NewTensor&&) noexcept;
};

struct List {
  const void* items;
  std::size_t count;
};

struct OptionalNumber {
  double value;
  std::uint64_t is_set;
};

namespace {

using runtime::Recording;
using Word = const Tensor*;  // an argument in a register or on the stack; only those that are tensors are read

enum class Form { kProduct, kConvolution, kTransposedConvolution, kAttention };

struct Operation {
  std::string_view name;
  Form form;
  std::array<const Tensor*, 3> operands;  // the third only in attention
};

struct Work {
  std::int64_t macs = schema::kUnknown;
  std::int64_t bytes = schema::kUnknown;
};

Work work_of(const Operation& operation, const Tensor& result) {
  const auto first = shape_of(*operation.operands[0]);
  const auto second = shape_of(*operation.operands[1]);
  const auto output = shape_of(result);
  if (!first || !second || !output) return {};
  const std::int64_t bytes = first->bytes() + second->bytes() + output->bytes();
  if (operation.form == Form::kProduct) return {output->elements() * first->inner(0), bytes};
  if (operation.form == Form::kAttention) {
    const auto values = shape_of(*operation.operands[2]);
    if (!values) return {};
    const std::int64_t queries = output->elements() / std::max<std::int64_t>(output->inner(0), 1);
    return {queries * second->inner(1) * (first->inner(0) + values->inner(0)), bytes + values->bytes()};
  }
  const std::int64_t filter = Shape{second->sizes.subspan(second->sizes.empty() ? 0 : 1)}.elements();
  return {(operation.form == Form::kConvolution ? *output : *first).elements() * filter, bytes};
}

void end_operator() {
  if (detail() != Detail::kOperators) return;
  if (Recording recording; recording) recording.append(sys::Clock::now(), schema::ScopeEnd{schema::Scope::kOperator});
}

/// Null unless the operation is to be counted. Autocast, for one, calls an operator again from inside it.
[[gnu::hot]] runtime::ModuleCall* begin(const Operation& operation, std::uintptr_t stack_pointer) {
  runtime::Thread* thread = runtime::current_thread();
  if (thread == nullptr) return nullptr;
  runtime::ModuleCall& call = thread->module_call;
  if (call.module == nullptr || call.is_opaque || call.product_at > stack_pointer) return nullptr;
  abandon_product(call);
  call.product_at = stack_pointer;
  if (detail() != Detail::kOperators) return &call;
  if (Recording recording; recording) {
    const schema::StringId name = recording.intern(operation.name);
    recording.append(sys::Clock::now(),
                     schema::ScopeBegin{schema::Scope::kOperator, name, name, schema::Timing::kTimed});
  }
  return &call;
}

void describe_operator(const Operation& operation, const Tensor& result, Work work) {
  const auto shape_if_any = [](const Tensor* tensor) { return tensor == nullptr ? std::nullopt : shape_of(*tensor); };
  std::array<std::optional<Shape>, 3> inputs;
  std::ranges::transform(operation.operands, inputs.begin(), shape_if_any);
  const std::optional<Shape> output = shape_of(result);
  Recording recording;
  if (!recording) return;
  const auto list_of = [&](std::span<const std::optional<Shape>> shapes) {
    TensorList list(recording.thread().scratch);
    for (const auto& shape : shapes) list.add(shape);
    return recording.intern(list.text());
  };
  const schema::Ticks now = sys::Clock::now();
  const std::size_t count = operation.form == Form::kAttention ? 3 : 2;
  recording.append(now, schema::ScopeTensors{list_of({inputs.data(), count}), list_of({&output, 1})});
  recording.append(now, schema::ScopeWork{work.macs, work.bytes});
}

[[gnu::hot]] void finish(runtime::ModuleCall& call, const Operation& operation, const Tensor& result) {
  prefetch_node(call.node);
  const Work work = work_of(operation, result);
  call.product_at = 0;
  call.saw_product = true;
  if (detail() == Detail::kOperators) {
    describe_operator(operation, result, work);
    return end_operator();
  }
  call.missed_work |= work.macs == schema::kUnknown;
  call.macs += work.macs;
  call.bytes += work.bytes;
}

template <class Real>
[[gnu::always_inline]] inline decltype(auto) count(const Operation& operation, Real real) {
  runtime::ModuleCall* call = begin(operation, sys::stack_pointer());
  decltype(auto) result = real();
  if (call != nullptr) finish(*call, operation, result);
  return result;
}

}  // namespace

[[gnu::hot]] void abandon_product(runtime::ModuleCall& call) {
  if (call.product_at == 0) return;
  call.product_at = 0;
  call.missed_work = true;
  end_operator();
}

#define OPERATOR(Result, name, symbol, parameters, arguments, form, ...)                                            \
  [[gnu::visibility("default")]] Result hook_##symbol parameters asm(#symbol);                                      \
  Result hook_##symbol parameters {                                                                                 \
    auto* const real =                                                                                              \
        reinterpret_cast<decltype(&hook_##symbol)>(runtime::find_for_caller(#symbol, __builtin_return_address(0))); \
    return count({name, form, {__VA_ARGS__}}, [&]() -> Result { return real arguments; });                          \
  }

// No product has more than eight arguments, each of one word.
#define PRODUCT(Result, name, symbol, left, right)                                                         \
  OPERATOR(Result, name, symbol, (Word w0, Word w1, Word w2, Word w3, Word w4, Word w5, Word w6, Word w7), \
           (w0, w1, w2, w3, w4, w5, w6, w7), Form::kProduct, left, right)

// NOLINTBEGIN(bugprone-reserved-identifier)
PRODUCT(NewTensor, "mm", _ZN2at4_ops2mm4callERKNS_6TensorES4_, w0, w1)
PRODUCT(Tensor&, "mm", _ZN2at4_ops6mm_out4callERKNS_6TensorES4_RS2_, w0, w1)
PRODUCT(NewTensor, "mm", _ZN2at4_ops7_int_mm4callERKNS_6TensorES4_, w0, w1)
PRODUCT(NewTensor, "mm",
        _ZN2at4_ops10_scaled_mm4callERKNS_6TensorES4_S4_S4_RKSt8optionalIS2_ES8_S5_IN3c1010ScalarTypeEEb, w0, w1)
PRODUCT(NewTensor, "addmm", _ZN2at4_ops5addmm4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_, w1, w2)
PRODUCT(Tensor&, "addmm", _ZN2at4_ops6addmm_4callERNS_6TensorERKS2_S5_RKN3c106ScalarES9_, w1, w2)
PRODUCT(Tensor&, "addmm", _ZN2at4_ops9addmm_out4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_RS2_, w1, w2)
PRODUCT(NewTensor, "addmm", _ZN2at4_ops17_addmm_activation4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_b, w1, w2)
PRODUCT(NewTensor, "bmm", _ZN2at4_ops3bmm4callERKNS_6TensorES4_, w0, w1)
PRODUCT(Tensor&, "bmm", _ZN2at4_ops7bmm_out4callERKNS_6TensorES4_RS2_, w0, w1)
PRODUCT(NewTensor, "baddbmm", _ZN2at4_ops7baddbmm4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_, w1, w2)
PRODUCT(Tensor&, "baddbmm", _ZN2at4_ops8baddbmm_4callERNS_6TensorERKS2_S5_RKN3c106ScalarES9_, w1, w2)
PRODUCT(Tensor&, "baddbmm", _ZN2at4_ops11baddbmm_out4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_RS2_, w1, w2)
PRODUCT(NewTensor, "mv", _ZN2at4_ops2mv4callERKNS_6TensorES4_, w0, w1)
PRODUCT(NewTensor, "addmv", _ZN2at4_ops5addmv4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_, w1, w2)
OPERATOR(NewTensor, "convolution",
         _ZN2at4_ops11convolution4callERKNS_6TensorES4_RKSt8optionalIS2_EN3c108ArrayRefINS9_6SymIntEEESC_SC_bSC_SB_,
         (Word input, Word weight, Word bias, List stride, List padding, List dilation, bool is_transposed,
          List output_padding, Word groups),
         (input, weight, bias, stride, padding, dilation, is_transposed, output_padding, groups),
         is_transposed ? Form::kTransposedConvolution : Form::kConvolution, input, weight)
OPERATOR(NewTensor, "attention",
         _ZN2at4_ops28scaled_dot_product_attention4callERKNS_6TensorES4_S4_RKSt8optionalIS2_EdbS5_IdEb,
         (Word query, Word key, Word value, Word mask, double dropout, bool is_causal, OptionalNumber scale,
          bool is_grouped),
         (query, key, value, mask, dropout, is_causal, scale, is_grouped), Form::kAttention, query, key, value)
// NOLINTEND(bugprone-reserved-identifier)

bool knows_products(const void* address_in_pytorch) {
  constexpr std::array kEssential{
      "_ZN2at4_ops2mm4callERKNS_6TensorES4_",
      "_ZN2at4_ops3bmm4callERKNS_6TensorES4_",
      "_ZN2at4_ops5addmm4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_",
      "_ZN2at4_ops7baddbmm4callERKNS_6TensorES4_S4_RKN3c106ScalarES8_",
      "_ZN2at4_ops11convolution4callERKNS_6TensorES4_RKSt8optionalIS2_EN3c108ArrayRefINS9_6SymIntEEESC_SC_bSC_SB_",
      "_ZN2at4_ops28scaled_dot_product_attention4callERKNS_6TensorES4_S4_RKSt8optionalIS2_EdbS5_IdEb"};
  return std::ranges::all_of(
      kEssential, [&](const char* name) { return runtime::find_for_caller(name, address_in_pytorch) != nullptr; });
}

}  // namespace layertrace::engines::pytorch
