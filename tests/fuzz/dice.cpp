#include "dice.h"

#include <algorithm>
#include <array>
#include <cstdlib>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace layertrace::fuzz {
namespace {

constexpr auto kTellingNames = std::to_array<std::string_view>({
    "",
    "/",
    "a/b.0/c",
    "layer.3",
    "layers.18446744073709551615",
    "step 7",
    "request",
    "request 12",
    "prefill",
    "decode",
    "token",
    "ProfilerStep#3",
    "nn.Module: Linear_2",
    "nccl:all_reduce",
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
    "ncclAllGather",
    "NCCL",
    "aten::mm",
    "aten::conv2d",
    "aten::scaled_dot_product_attention",
    "cudaGraphLaunch",
    "cudaLaunchKernel",
    "cudaMalloc",
    "cudaMemcpyAsync",
    "cudaStreamSynchronize",
    "flash_fwd_kernel",
    "sm90_xmma_gemm_f16",
    "_Z4gemmILi128EEvv",
    "void k<",
    "f32[1,64,768] i64[1,64]",
    "q8_0[4294967296,4294967296]",
    "f32[",
    "dlopen",
    "pass",
    "module",
    "operator",
    "\x1b[2J",
    "\xff\xc3",
});

}  // namespace

std::size_t hand_over(std::string_view mutant, std::uint8_t* data, std::size_t size, std::size_t most) {
  if (mutant.empty() || mutant.size() > most) return LLVMFuzzerMutate(data, size, most);
  std::ranges::copy(mutant, data);
  return mutant.size();
}

std::uint64_t Dice::number(std::uint64_t old) {
  constexpr std::array kEdges{8, 16, 31, 32, 47, 55, 58, 62, 63, 63};
  switch (below(8)) {
    case 0: return 0;
    case 1: return below(12);
    case 2: return old + below(9) - 4;
    case 3: return old << below(12);
    case 4: return 0 - (random_() >> below(64));
    case 5: return random_() >> below(64);
    case 6: return 0 - below(3);
    default: return (std::uint64_t{1} << among(kEdges)) - below(2);
  }
}

std::string Dice::text(std::string old) {
  if (one_in(4)) return std::string(among(kTellingNames));
  constexpr const char* kDigits = "0123456789";
  const std::size_t first = old.find_first_of(kDigits, below(old.size() + 1));
  if (first == std::string::npos || one_in(3)) return bytes(std::move(old));
  const std::uint64_t value = number(std::strtoull(&old[first], nullptr, 10));
  return old.replace(first, old.find_first_not_of(kDigits, first) - first, std::to_string(value));
}

std::string Dice::bytes(std::string old) {
  const std::size_t size = old.size();
  old.resize(size + 32);
  old.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(old.data()), size, old.size()));
  return old;
}

}  // namespace layertrace::fuzz
