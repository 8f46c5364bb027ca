// The products of BLAS, under each spelling that OpenBLAS, MKL, the reference and NumPy's wheels give them.
//
// No hook has a prototype. Each passes on whole registers and stack words, so that the width of integers, and whether
// the caller added Fortran's string lengths, stay between the program and its library.

#include <cerrno>

#include "preload/engines/adapter.h"
#include "preload/engines/blas_routine.h"
#include "preload/runtime/on_demand.h"
#include "preload/sys/warning.h"

namespace layertrace::engines::blas {
namespace {

using schema::Word;

constexpr std::size_t kRegisters = 6;

/// The stack, as the entry below leaves it.
struct Entered {
  std::array<Word, kRegisters> registers;
  Word padding;
  const void* return_address;
  std::array<Word, Routine::kMostWords - kRegisters> stacked;  // only as many as the routine has may be read
};

using Real = Word (*)(Word, Word, Word, Word, Word, Word, double, double, decltype(Entered::stacked));

/// An engine's own scopes say more than its calls of BLAS, which it may make on many threads.
bool is_wanted() {
  const runtime::Session* session = detail() == Detail::kOff ? nullptr : runtime::current_session();
  return session != nullptr && !session->has_scopes.load(std::memory_order_relaxed);
}

/// To go on without the product would be worse than what the loader does about a missing symbol.
[[noreturn]] void exit_for_lack_of(const Routine& routine) {
  const sys::SignalsBlocked blocked;
  sys::warn(blocked, "cannot call", routine.name, ENOSYS, "No loaded library defines it.");
  while (true) sys::call(SYS_exit_group, 127);
}

}  // namespace

extern "C" [[gnu::used, gnu::hot]] Word layertrace_call_blas(const Routine& routine, const Entered& entered,
                                                             double alpha, double beta) {
  libraries::LibraryCall call(schema::Library::kBlas, routine.name, entered.return_address);
  if (call.real() == nullptr) exit_for_lack_of(routine);
  std::array<Word, Routine::kMostWords> words{};
  decltype(Entered::stacked) stacked{};
  for (std::size_t index = 0; index < routine.words(); ++index) {
    if (index >= kRegisters) stacked[index - kRegisters] = entered.stacked[index - kRegisters];
    words[index] = index < kRegisters ? entered.registers[index] : stacked[index - kRegisters];
  }
  if (is_wanted() && call.begin()) add_shapes(call, routine, words);
  const Word result = reinterpret_cast<Real>(call.real())(words[0], words[1], words[2], words[3], words[4], words[5],
                                                          alpha, beta, stacked);
  call.end(0);
  return result;
}

// Entered with the routine in r11.
asm(R"(
  .pushsection .text
  .type layertrace_enter_blas, @function
layertrace_enter_blas:
  .cfi_startproc
  .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11, %rdi
  mov %rsp, %rsi
  call layertrace_call_blas
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size layertrace_enter_blas, . - layertrace_enter_blas
  .popsection

  .macro blas_hook name
  .pushsection .text
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  lea layertrace_routine_\name(%rip), %r11
  jmp layertrace_enter_blas
  .cfi_endproc
  .size \name, . - \name
  .popsection
  .endm
)");

#define BLAS_HOOK(symbol, ...)                                                                  \
  extern "C" [[gnu::used]] constexpr Routine layertrace_routine_##symbol{#symbol, __VA_ARGS__}; \
  static_assert(layertrace_routine_##symbol.words() <= Routine::kMostWords);                    \
  EXPORT_ON_DEMAND(symbol);                                                                     \
  asm("blas_hook " #symbol);

// A bare `sgemm` is not among them: it is as likely to be a function of the program's own.
#define EACH_SPELLING(name, ...)                               \
  BLAS_HOOK(cblas_##name, __VA_ARGS__, false, false)           \
  BLAS_HOOK(cblas_##name##_64, __VA_ARGS__, false, true)       \
  BLAS_HOOK(cblas_##name##64_, __VA_ARGS__, false, true)       \
  BLAS_HOOK(scipy_cblas_##name, __VA_ARGS__, false, false)     \
  BLAS_HOOK(scipy_cblas_##name##64_, __VA_ARGS__, false, true) \
  BLAS_HOOK(name##_, __VA_ARGS__, true, false)                 \
  BLAS_HOOK(name##_64, __VA_ARGS__, true, true)                \
  BLAS_HOOK(name##_64_, __VA_ARGS__, true, true)               \
  BLAS_HOOK(scipy_##name##_, __VA_ARGS__, true, false)         \
  BLAS_HOOK(scipy_##name##_64_, __VA_ARGS__, true, true)

#define ROUTINE(name, type, product, batching, has_real_scalars) \
  EACH_SPELLING(name, schema::BlasType::type, Product::product, Batching::batching, has_real_scalars)

#define EACH_BATCHING(name, type, product, has_real_scalars)      \
  ROUTINE(name, type, product, kNone, has_real_scalars)           \
  ROUTINE(name##_batch, type, product, kGroups, has_real_scalars) \
  ROUTINE(name##_batch_strided, type, product, kStrided, has_real_scalars)

EACH_BATCHING(sgemm, kF32, kMatrix, true)
EACH_BATCHING(dgemm, kF64, kMatrix, true)
EACH_BATCHING(cgemm, kComplexF32, kMatrix, false)
EACH_BATCHING(zgemm, kComplexF64, kMatrix, false)
EACH_BATCHING(sgemv, kF32, kVector, true)
EACH_BATCHING(dgemv, kF64, kVector, true)
EACH_BATCHING(cgemv, kComplexF32, kVector, false)
EACH_BATCHING(zgemv, kComplexF64, kVector, false)

// OpenBLAS's half types.
EACH_BATCHING(sbgemm, kBf16, kMatrix, true)
ROUTINE(sbgemv, kBf16, kVector, kNone, true)
ROUTINE(shgemm, kF16, kMatrix, kNone, true)

// MKL's. Its own 16-bit scalars are integers.
ROUTINE(gemm_bf16bf16f32, kBf16, kMatrix, kNone, true)
ROUTINE(gemm_f16f16f32, kF16, kMatrix, kNone, true)
ROUTINE(hgemm, kF16, kMatrix, kNone, false)

}  // namespace layertrace::engines::blas
