#include "analyzer/derive/work_traits.h"

#include <array>
#include <string>

#include "analyzer/model/words.h"

namespace layertrace::derive {
namespace {

using enum OperatorClass;

// Words of cuBLAS, cuDNN, CUTLASS, FlashAttention, TensorRT-LLM and AMD's libraries. The numbers are the shapes of
// tensor cores' instructions.
constexpr std::string_view kOnTensorCores =
    "tensorop wmma xmma hmma _imma gmma umma:: 4umma h884 s884 d884 h1688 s1688 h16816 s16816 i8816 i16832 nvjet "
    "marlin machete _16dp256b flash_fwd flash_bwd flashattnfwd fmhasm _mi16x _mi32x _xdl_cshuffle _xdlops_ mfma";

// The members of those families that do without them.
constexpr std::string_view kExceptions =
    "_simt ffma dfma split_k_kernel init_device_workspace bwd_dot_do_o bwd_convert fwdcombine repack";

constexpr std::string_view kOnPlainCores =
    "simt _sgemm _dgemm _cgemm _gcgemm _scudnn gemmsn_ gemmk1 gemv2 gemvx gemvnsp mul_mat_vec dgrad_engine wgrad_alg "
    "conv_depthwise naive_conv nccl";

}  // namespace

bool only_streams(OperatorClass kind) {
  return kind != kOther && kind != kRouting && kind != kCollective && !is_heavy(kind);
}

KernelTraits traits_of_kernel(std::string_view name) {
  const OperatorClass kind = classify(name);
  const std::string lower = "_" + lower_case(name);
  const bool is_f64 = has_any_listed(lower, "dgemm dfma f64 double");
  if (kind == kFinishing || has_any_listed(lower, kExceptions)) return {kind, false, is_f64};
  if (has_any_listed(lower, kOnTensorCores)) return {only_streams(kind) ? kOther : kind, true};
  if (only_streams(kind) || has_any_listed(lower, kOnPlainCores)) return {kind, false, is_f64};
  return {kind, std::nullopt, is_f64};
}

std::optional<OperatorClass> class_of_operator(std::string_view name) {
  using Names = std::pair<OperatorClass, std::string_view>;
  static constexpr auto kNames = std::to_array<Names>({
      {kGemm,
       " linear matmul mm bmm mv addmm addmv addbmm baddbmm int_mm scaled_mm addmm_activation gemm fusedmatmul "
       "fusedgemm mul_mat mul_mat_id "},
      {kConvolution,
       " conv conv1d conv2d conv3d convolution convolution_backward convtranspose fusedconv cudnn_convolution "
       "miopen_convolution mkldnn_convolution "},
      {kAttention, " scaled_dot_product_attention flash_attention_forward efficient_attention_forward "},
      {kNorm, " norm layernormalization batchnormalization "},
      {kElementwise, " add sub mul div pow neg sqrt rsqrt exp log erf cos sin where fill zero scale rope "},
      {kActivation, " glu threshold_backward "},
      {kReduction, " sum mean "},
      {kCopy, " cat concat clone contiguous cont cpy to cast set_rows "},
      {kOther, " transpose t view reshape permute as_strided "},
  });
  const bool is_pytorch = name.starts_with("aten::");
  if (is_pytorch) name.remove_prefix(std::string_view("aten::").size());
  while (name.starts_with('_')) name.remove_prefix(1);
  while (name.ends_with('_')) name.remove_suffix(1);
  if (name.empty() || name.find(' ') != std::string_view::npos) return {};
  const std::string word = " " + lower_case(name) + " ";
  // The same names mean other things in PyTorch: its transpose is a view, and its norm a length.
  if (word == " transpose " && !is_pytorch) return kCopy;
  if (word == " norm " && is_pytorch) return kReduction;
  for (const auto& [kind, names] : kNames) {
    if (names.find(word) != std::string_view::npos) return kind;
  }
  return {};
}

OperatorClass class_of(Operation operation) {
  constexpr std::array kClasses{kOther, kGemm, kConvolution, kAttention, kCollective};
  return kClasses[index_of(operation)];
}

}  // namespace layertrace::derive
