// The CUDA runtime's allocations, copies and sets.

#include "preload/cuda/runtime_call.h"
#include "preload/cupti/output.h"
#include "preload/scan/gpu_table.h"

namespace layertrace::cuda {
namespace {

using cupti::record_detail;
using schema::DeviceSpace;
using schema::Word;
using std::size_t;

void add_allocation(const FinishedCall& call, DeviceSpace space, const void* block, size_t size) {
  if (block == nullptr) return;
  scan::add_cuda_block(reinterpret_cast<Word>(block), size, space);
  call.add(schema::DeviceAllocate{reinterpret_cast<Word>(block), size, call.recording.stack(call.hook_frame), space,
                                  static_cast<Word>(call.recording.thread().cuda_device)});
}

auto allocation(DeviceSpace space, void** result, size_t size) {
  return [=](const FinishedCall& call) {
    if (call.succeeded()) add_allocation(call, space, *result, size);
  };
}

auto pitched_allocation(void** result, const size_t* pitch, size_t rows) {
  return [=](const FinishedCall& call) {
    if (call.succeeded()) add_allocation(call, DeviceSpace::kDevice, *result, *pitch * rows);
  };
}

auto volume_allocation(const cudaPitchedPtr* result, cudaExtent extent) {
  return [=](const FinishedCall& call) {
    if (call.succeeded())
      add_allocation(call, DeviceSpace::kDevice, result->ptr, result->pitch * extent.height * extent.depth);
  };
}

/// Recorded before the call, since another thread may be given the address while it runs. One that fails because the
/// runtime is shutting down is recorded even under CUPTI, which it never reaches.
template <class Call, class... Rest>
cudaError_t release(const Call& call, void* block, Rest... rest) {
  const bool is_ours = block != nullptr && !cupti::is_tracing();
  if (is_ours) record_detail(schema::DeviceFree{reinterpret_cast<Word>(block), 1});
  const cudaError_t error = call(no_details, block, rest...);
  if (is_ours) record_detail(schema::FreeResult{static_cast<Word>(error)});
  if (!is_ours && block != nullptr && error == cudaErrorCudartUnloading)
    record_detail(schema::DeviceFree{reinterpret_cast<Word>(block)});
  return error;
}

auto copy(cudaMemcpyKind direction, size_t bytes) {
  return [=](const FinishedCall& call) {
    if (call.succeeded()) call.add(schema::CudaCopy{static_cast<Word>(direction), bytes, call.duration});
  };
}

}  // namespace

using Kind = cudaMemcpyKind;
using Stream = cudaStream_t;

// clang-format off
CUDA_HOOK(cudaMalloc, (void** result, size_t size),
          return call(allocation(DeviceSpace::kDevice, result, size), result, size);)
CUDA_HOOK(cudaMallocManaged, (void** result, size_t size, unsigned flags),
          return call(allocation(DeviceSpace::kManaged, result, size), result, size, flags);)
CUDA_HOOK(cudaMallocHost, (void** result, size_t size),
          return call(allocation(DeviceSpace::kPinned, result, size), result, size);)
CUDA_HOOK(cudaHostAlloc, (void** result, size_t size, unsigned flags),
          return call(allocation(DeviceSpace::kPinned, result, size), result, size, flags);)
CUDA_HOOK(cudaMallocPitch, (void** result, size_t* pitch, size_t width, size_t rows),
          return call(pitched_allocation(result, pitch, rows), result, pitch, width, rows);)
CUDA_HOOK(cudaMalloc3D, (cudaPitchedPtr* result, cudaExtent extent),
          return call(volume_allocation(result, extent), result, extent);)
CUDA_STREAM_HOOK(cudaMallocAsync, _ptsz, (void** result, size_t size, Stream stream),
                 return call(allocation(DeviceSpace::kDevice, result, size), result, size, stream);)
CUDA_STREAM_HOOK(cudaMallocFromPoolAsync, _ptsz, (void** result, size_t size, cudaMemPool_t pool, Stream stream),
                 return call(allocation(DeviceSpace::kDevice, result, size), result, size, pool, stream);)

CUDA_HOOK(cudaFree, (void* block), return release(call, block);)
CUDA_HOOK(cudaFreeHost, (void* block), return release(call, block);)
CUDA_STREAM_HOOK(cudaFreeAsync, _ptsz, (void* block, Stream stream),
                 return release(call, block, stream);)

CUDA_HOOK(cudaHostRegister, (void* block, size_t size, unsigned flags),
          return call(allocation(DeviceSpace::kPinned, &block, size), block, size, flags);)
CUDA_HOOK(cudaHostUnregister, (void* block), return release(call, block);)

CUDA_STREAM_HOOK(cudaMemcpy, _ptds, (void* to, const void* from, size_t size, Kind kind),
                 return call(copy(kind, size), to, from, size, kind);)
CUDA_STREAM_HOOK(cudaMemcpyAsync, _ptsz, (void* to, const void* from, size_t size, Kind kind, Stream stream),
                 return call(copy(kind, size), to, from, size, kind, stream);)
CUDA_STREAM_HOOK(cudaMemcpy2D, _ptds,
                 (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows, Kind kind),
                 return call(copy(kind, width * rows), to, to_pitch, from, from_pitch, width, rows, kind);)
CUDA_STREAM_HOOK(cudaMemcpy2DAsync, _ptsz,
                 (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows, Kind kind,
                  Stream stream),
                 return call(copy(kind, width * rows), to, to_pitch, from, from_pitch, width, rows, kind, stream);)
CUDA_STREAM_HOOK(cudaMemcpyToSymbol, _ptds, (const void* to, const void* from, size_t size, size_t at, Kind kind),
                 return call(copy(kind, size), to, from, size, at, kind);)
CUDA_STREAM_HOOK(cudaMemcpyToSymbolAsync, _ptsz,
                 (const void* to, const void* from, size_t size, size_t at, Kind kind, Stream stream),
                 return call(copy(kind, size), to, from, size, at, kind, stream);)
CUDA_STREAM_HOOK(cudaMemcpyFromSymbol, _ptds, (void* to, const void* from, size_t size, size_t at, Kind kind),
                 return call(copy(kind, size), to, from, size, at, kind);)
CUDA_STREAM_HOOK(cudaMemcpyFromSymbolAsync, _ptsz,
                 (void* to, const void* from, size_t size, size_t at, Kind kind, Stream stream),
                 return call(copy(kind, size), to, from, size, at, kind, stream);)
CUDA_HOOK(cudaMemcpyPeer, (void* to, int to_device, const void* from, int from_device, size_t size),
          return call(copy(cudaMemcpyDeviceToDevice, size), to, to_device, from, from_device, size);)
CUDA_HOOK(cudaMemcpyPeerAsync, (void* to, int to_device, const void* from, int from_device, size_t size, Stream stream),
          return call(copy(cudaMemcpyDeviceToDevice, size), to, to_device, from, from_device, size, stream);)

CUDA_STREAM_HOOK(cudaMemset, _ptds, (void* to, int value, size_t size), return call(no_details, to, value, size);)
CUDA_STREAM_HOOK(cudaMemsetAsync, _ptsz, (void* to, int value, size_t size, Stream stream),
                 return call(no_details, to, value, size, stream);)
// clang-format on

}  // namespace layertrace::cuda
