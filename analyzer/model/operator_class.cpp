#include "analyzer/model/operator_class.h"

#include <algorithm>
#include <array>
#include <string>

#include "analyzer/model/words.h"

namespace layertrace {
namespace {

using enum OperatorClass;

struct Rule {
  OperatorClass kind;
  std::string_view words;  // in lower case, with spaces between; any one of them in the name is enough
};

// The first rule that fits decides, so the particular come before the general.
constexpr auto kRules = std::to_array<Rule>({
    {kCollective,
     "nccl rccl allreduce all_reduce allgather all_gather reducescatter reduce_scatter alltoall "
     "all_to_all cross_device_reduce"},
    {kFinishing,
     "splitkreduce splitk_reduce split_k_reduce splitkv_combine combine_results mergestates merge_states "
     "attention_v2_reduce attention_ll4mi_reduce stream_k_fixup postgsu epilogue::impl reduce_1block"},
    {kElementwise, "rotary reshape_and_cache upsample scatter_gather"},
    {kReduction, "gathertopk"},
    {kAttention,
     "attention attn fmha flash_fwd flash_bwd flash:: sdpa batchdecode batchprefill _mha_ _mla_ "
     "selective_scan gated_delta"},
    {kConvolution,
     "conv1d conv2d conv3d convolve convolution conv_ scudnn hcudnn cudnn_infer fprop dgrad wgrad "
     "winograd im2col igemm_ implicit_gemm fft2d computeoffsets computeboffsets"},
    {kGemm, "gemm gemv matmul mul_mat nvjet cijk_ bmm_ marlin machete fused_moe_kernel wvsplitk triton_tem _mm_"},
    {kElementwise, "rope_ _rope kvcache kv_cache"},
    {kRouting, "routing router topk_softmax topksoftmax gating moe"},
    {kNorm,
     "layer_norm layernorm rms_norm rmsnorm batch_norm batchnorm group_norm groupnorm instance_norm qknorm "
     "bn_fw bn_bw rowwisemoments norm_f32 mean_mul_pow_rsqrt"},
    {kRootOfMean, "rsqrt"},
    {kTraining, "nll_loss nllcriterion cross_entropy adam sgd"},
    {kSampling, "argmax sampl multinomial"},
    {kSoftmax, "softmax soft_max"},
    {kActivation, "gelu silu relu swiglu act_and_mul sigmoid tanh clamp_min clamp_scalar elu_kernel swish mish"},
    {kEmbedding, "embedding indexselect index_select gather get_rows"},
    {kPooling, "pool"},
    {kCopy, "copy memcpy memset cpy_ nchwtonhwc nhwctonchw transpose fillfunctor"},
    {kAdd, "functor_add addfunctor op_add residual add_kernel"},
    {kReduction, "reduce scan sort triton_red triton_per"},
    {kElementwise, "elementwise triton_poi bin_bcast quant dropout scale multi_tensor_apply"},
});

OperatorClass first_rule_for(std::string_view name, bool may_be_heavy) {
  // Inductor names a fused kernel after the operators around it, collectives among them.
  const bool may_communicate = !name.starts_with("triton_");
  const auto* rule = std::ranges::find_if(kRules, [&](const Rule& each) {
    return (may_be_heavy || !is_heavy(each.kind)) && (may_communicate || each.kind != kCollective) &&
           has_any_listed(name, each.words);
  });
  return rule == kRules.end() ? kOther : rule->kind;
}

}  // namespace

OperatorClass classify(std::string_view name) {
  std::string lower = lower_case(name);
  for (const std::string_view misleading : {"fbgemm", "(anonymous namespace)"}) {
    for (std::size_t at = 0; (at = lower.find(misleading, at)) != std::string::npos;)
      lower.erase(at, misleading.size());
  }
  const std::string_view function = std::string_view(lower).substr(0, lower.find_first_of("<("));
  // A loop over elements is no product, whatever it was fused with or written in.
  const bool is_loop = has_any_listed(function, "elementwise triton_poi triton_per triton_red reduce_kernel");
  // Arguments can name anything, so they count only where the function itself says little.
  const OperatorClass own = first_rule_for(function, !is_loop);
  return own == kOther || is_loop ? first_rule_for(lower, !is_loop) : own;
}

std::string_view name_of(OperatorClass kind) {
  constexpr std::array kNames{"other",       "gemm",        "attention",   "convolution", "norm",
                              "activation",  "embedding",   "routing",     "collective",  "copy",
                              "elementwise", "elementwise", "softmax",     "pooling",     "reduction",
                              "sampling",    "training",    "elementwise", "reduction"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace layertrace
