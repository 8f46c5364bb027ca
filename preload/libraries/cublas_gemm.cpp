// cuBLAS's products of matrices, in every form.

#include "preload/libraries/cublas_call.h"

namespace layertrace::libraries {
namespace {

template <class Size>
bool is_readable(const Size* sizes, Size count) {
  return sys::is_readable(reinterpret_cast<std::uintptr_t>(sizes), count * sizeof(Size));
}

/// The sizes are arrays in host memory, which the library has yet to accept.
template <class Size>
void add_groups(const LibraryCall& call, Enum type, const Size* m, const Size* n, const Size* k, const Size* batches,
                Size groups) {
  constexpr Size kMaxGroups = 4096;
  if (groups <= 0 || groups > kMaxGroups) return;
  for (const Size* sizes : {m, n, k, batches}) {
    if (!is_readable(sizes, groups)) return;
  }
  for (Size group = 0; group < groups; ++group) add_gemm(call, type, m[group], n[group], k[group], batches[group]);
}

}  // namespace

// Each form takes its symbol, the type of its sizes, and the type of its data unless a parameter gives that.
#define PRODUCT(Size) Handle handle, Enum op_a, Enum op_b, Size m, Size n, Size k, Data alpha
#define PRODUCT_ARGUMENTS handle, op_a, op_b, m, n, k, alpha

#define PLAIN(symbol, Size, type)                                                                                 \
  LIBRARY_HOOK(kCublas, symbol, (PRODUCT(Size), Data a, Size lda, Data b, Size ldb, Data beta, Data c, Size ldc), \
               (PRODUCT_ARGUMENTS, a, lda, b, ldb, beta, c, ldc), add_gemm(call, cublas::type, m, n, k, 1))

#define BATCHED(symbol, Size, type)                                                                          \
  LIBRARY_HOOK(kCublas, symbol,                                                                              \
               (PRODUCT(Size), Data a, Size lda, Data b, Size ldb, Data beta, Data c, Size ldc, Size batch), \
               (PRODUCT_ARGUMENTS, a, lda, b, ldb, beta, c, ldc, batch), add_gemm(call, cublas::type, m, n, k, batch))

#define STRIDED(symbol, Size, type)                                                                             \
  LIBRARY_HOOK(kCublas, symbol,                                                                                 \
               (PRODUCT(Size), Data a, Size lda, Stride stride_a, Data b, Size ldb, Stride stride_b, Data beta, \
                Data c, Size ldc, Stride stride_c, Size batch),                                                 \
               (PRODUCT_ARGUMENTS, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch),          \
               add_gemm(call, cublas::type, m, n, k, batch))

#define TYPED(Size) \
  PRODUCT(Size), Data a, Enum type_a, Size lda, Data b, Enum type_b, Size ldb, Data beta, Data c, Enum type_c, Size ldc
#define TYPED_ARGUMENTS PRODUCT_ARGUMENTS, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc

#define MIXED(symbol, Size) \
  LIBRARY_HOOK(kCublas, symbol, (TYPED(Size)), (TYPED_ARGUMENTS), add_gemm(call, type_a, m, n, k, 1))

#define PLAIN_EX(symbol, Size)                                                                                      \
  LIBRARY_HOOK(kCublas, symbol, (TYPED(Size), Enum compute, Enum algorithm), (TYPED_ARGUMENTS, compute, algorithm), \
               add_gemm(call, type_a, m, n, k, 1))

#define BATCHED_EX(symbol, Size)                                                         \
  LIBRARY_HOOK(kCublas, symbol, (TYPED(Size), Size batch, Enum compute, Enum algorithm), \
               (TYPED_ARGUMENTS, batch, compute, algorithm), add_gemm(call, type_a, m, n, k, batch))

#define STRIDED_EX(symbol, Size)                                                                                      \
  LIBRARY_HOOK(                                                                                                       \
      kCublas, symbol,                                                                                                \
      (PRODUCT(Size), Data a, Enum type_a, Size lda, Stride stride_a, Data b, Enum type_b, Size ldb, Stride stride_b, \
       Data beta, Data c, Enum type_c, Size ldc, Stride stride_c, Size batch, Enum compute, Enum algorithm),          \
      (PRODUCT_ARGUMENTS, a, type_a, lda, stride_a, b, type_b, ldb, stride_b, beta, c, type_c, ldc, stride_c, batch,  \
       compute, algorithm),                                                                                           \
      add_gemm(call, type_a, m, n, k, batch))

#define GROUPS(Size) Handle handle, Data op_a, Data op_b, const Size *m, const Size *n, const Size *k, Data alpha

#define GROUPED(symbol, Size, type)                                                                         \
  LIBRARY_HOOK(kCublas, symbol,                                                                             \
               (GROUPS(Size), Data a, Data lda, Data b, Data ldb, Data beta, Data c, Data ldc, Size groups, \
                const Size* batches),                                                                       \
               (PRODUCT_ARGUMENTS, a, lda, b, ldb, beta, c, ldc, groups, batches),                          \
               add_groups(call, cublas::type, m, n, k, batches, groups))

#define GROUPED_EX(symbol, Size)                                                                               \
  LIBRARY_HOOK(kCublas, symbol,                                                                                \
               (GROUPS(Size), Data a, Enum type_a, Data lda, Data b, Enum type_b, Data ldb, Data beta, Data c, \
                Enum type_c, Data ldc, Size groups, const Size* batches, Enum compute),                        \
               (TYPED_ARGUMENTS, groups, batches, compute), add_groups(call, type_a, m, n, k, batches, groups))

BOTH_WIDTHS(PLAIN, cublasHgemm, kF16)
EACH_TYPE(PLAIN, gemm_v2)
BOTH_WIDTHS(PLAIN, cublasCgemm3m, kComplexF32)
BOTH_WIDTHS(PLAIN, cublasZgemm3m, kComplexF64)

BOTH_WIDTHS(BATCHED, cublasHgemmBatched, kF16)
EACH_TYPE(BATCHED, gemmBatched)
BOTH_WIDTHS(BATCHED, cublasCgemm3mBatched, kComplexF32)

BOTH_WIDTHS(STRIDED, cublasHgemmStridedBatched, kF16)
EACH_TYPE(STRIDED, gemmStridedBatched)
BOTH_WIDTHS(STRIDED, cublasCgemm3mStridedBatched, kComplexF32)

BOTH_WIDTHS(MIXED, cublasSgemmEx)
BOTH_WIDTHS(MIXED, cublasCgemmEx)
BOTH_WIDTHS(MIXED, cublasCgemm3mEx)
BOTH_WIDTHS(PLAIN_EX, cublasGemmEx)
BOTH_WIDTHS(BATCHED_EX, cublasGemmBatchedEx)
BOTH_WIDTHS(STRIDED_EX, cublasGemmStridedBatchedEx)

BOTH_WIDTHS(GROUPED, cublasSgemmGroupedBatched, kF32)
BOTH_WIDTHS(GROUPED, cublasDgemmGroupedBatched, kF64)
BOTH_WIDTHS(GROUPED_EX, cublasGemmGroupedBatchedEx)

}  // namespace layertrace::libraries
