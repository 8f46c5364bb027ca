// The products of BLAS, under each spelling that OpenBLAS, MKL, the reference and NumPy's wheels give them.
//
// No hook has a prototype. Each passes on whole registers and stack words, so that the width of integers, and whether
// the caller added Fortran's string lengths, stay between the program and its library.

#include <cerrno>
#include <tuple>

#include "preload/engines/adapter.h"
#include "preload/engines/blas_routine.h"
#include "preload/runtime/on_demand.h"
#include "preload/sys/warning.h"

#if defined(__aarch64__)
#include "preload/engines/aarch64.h"
#else
#include "preload/engines/x86_64.h"
#endif

namespace layertrace::engines::blas {
namespace {

using schema::Word;

/// The stack, as `blas_hook` leaves it.
struct Entered {
  std::array<Word, kArgumentRegisters> registers;
  Word padding;
  const void* return_address;
  std::array<Word, Routine::kMostWords - kArgumentRegisters> stacked;  // only as many as the routine has may be read
};

/// Integers and floating-point numbers take their registers independently, so their order among each other is free.
template <class... Words>
Word call_with(void* real, double alpha, double beta, Words... words) {
  return reinterpret_cast<Word (*)(double, double, Words...)>(real)(alpha, beta, words...);
}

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
  for (std::size_t index = 0; index < routine.words(); ++index)
    words[index] = index < kArgumentRegisters ? entered.registers[index] : entered.stacked[index - kArgumentRegisters];
  if (is_wanted() && call.begin()) add_shapes(call, routine, words);
  const Word result = std::apply([&](auto... each) { return call_with(call.real(), alpha, beta, each...); }, words);
  call.end(0);
  return result;
}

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
