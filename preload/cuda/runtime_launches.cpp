// The CUDA runtime's launches, synchronisation and devices.

#include "preload/cuda/lasting_text.h"
#include "preload/cuda/runtime_call.h"

namespace layertrace::cuda {
namespace {

using schema::Word;
using std::size_t;

/// Registered mangled names, by the host function or the kernel handle that a launch is given.
constinit sys::WordMap kernel_names{22};

void name_kernel(const void* kernel, std::uint64_t name) {
  if (kernel == nullptr || name == 0) return;
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
  kernel_names.store(reinterpret_cast<Word>(kernel), name);
}

std::uint64_t name_of(const void* kernel) {
  if (const std::uint64_t name = kernel_names.find(reinterpret_cast<Word>(kernel)); name != 0) return name;
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
  return kernel_names.find(reinterpret_cast<Word>(kernel));
}

auto launch(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  return [=](const FinishedCall& call) {
    const schema::StringId name =
        call.recording.intern(registered_text(reinterpret_cast<const void*>(name_of(kernel))));
    call.add(schema::KernelLaunch{name, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                                  reinterpret_cast<Word>(stream), call.recording.stack(call.hook_frame),
                                  static_cast<Word>(call.error), call.duration});
  };
}

auto configured_launch(const cudaLaunchConfig_t* config, const void* kernel) {
  return [=](const FinishedCall& call) {
    if (config != nullptr)
      launch(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream)(call);
  };
}

auto device_change(int device) {
  return [=](const FinishedCall& call) {
    if (call.succeeded()) call.recording.thread().cuda_device = device;
  };
}

void device_reset(const FinishedCall& call) {
  if (call.succeeded()) call.add(schema::DeviceReset{static_cast<Word>(call.recording.thread().cuda_device)});
}

}  // namespace

// The code that nvcc generates calls these two. They are not recorded: they only tell which kernel is which.

LAYERTRACE_EXPORT void register_function(void** module, const void* function, char* device_function, const char* name,
                                         int thread_limit, void* thread, void* block, void* block_size, void* grid_size,
                                         int* warp_size) asm("__cudaRegisterFunction");
void register_function(void** module, const void* function, char* device_function, const char* name, int thread_limit,
                       void* thread, void* block, void* block_size, void* grid_size, int* warp_size) {
  if (name != nullptr) name_kernel(function, reinterpret_cast<Word>(register_text(name)));
  void* real = runtime::find_for_caller("__cudaRegisterFunction", __builtin_return_address(0));
  if (real == nullptr) return;
  reinterpret_cast<decltype(&register_function)>(real)(module, function, device_function, name, thread_limit, thread,
                                                       block, block_size, grid_size, warp_size);
}

LAYERTRACE_EXPORT cudaError_t get_kernel(void** kernel, const void* function) asm("__cudaGetKernel");
cudaError_t get_kernel(void** kernel, const void* function) {
  void* real = runtime::find_for_caller("__cudaGetKernel", __builtin_return_address(0));
  if (real == nullptr) return cudaErrorInsufficientDriver;
  const cudaError_t error = reinterpret_cast<decltype(&get_kernel)>(real)(kernel, function);
  if (error == cudaSuccess) name_kernel(*kernel, name_of(function));
  return error;
}

using Stream = cudaStream_t;

// clang-format off
#define LAUNCH(symbol, name)                                                                                      \
  CUDA_HOOK_AS(symbol, name, (const void* kernel, dim3 grid, dim3 block, void** values, size_t shared, Stream stream), \
               return call(launch(kernel, grid, block, shared, stream), kernel, grid, block, values, shared, stream);)

LAUNCH(cudaLaunchKernel, cudaLaunchKernel)
LAUNCH(cudaLaunchKernel_ptsz, cudaLaunchKernel)
LAUNCH(__cudaLaunchKernel, cudaLaunchKernel)  // what <<<...>>> calls from CUDA 13
LAUNCH(__cudaLaunchKernel_ptsz, cudaLaunchKernel)
LAUNCH(cudaLaunchCooperativeKernel, cudaLaunchCooperativeKernel)
LAUNCH(cudaLaunchCooperativeKernel_ptsz, cudaLaunchCooperativeKernel)
CUDA_STREAM_HOOK(cudaLaunchKernelExC, _ptsz, (const cudaLaunchConfig_t* config, const void* kernel, void** values),
                 return call(configured_launch(config, kernel), config, kernel, values);)
CUDA_STREAM_HOOK(cudaGraphLaunch, _ptsz, (cudaGraphExec_t graph, Stream stream),
                 return call(no_details, graph, stream);)

CUDA_HOOK(cudaDeviceSynchronize, (), return call(no_details);)
CUDA_HOOK(cudaEventSynchronize, (cudaEvent_t event), return call(no_details, event);)
CUDA_STREAM_HOOK(cudaStreamSynchronize, _ptsz, (Stream stream), return call(no_details, stream);)
CUDA_STREAM_HOOK(cudaStreamWaitEvent, _ptsz, (Stream stream, cudaEvent_t event, unsigned flags),
                 return call(no_details, stream, event, flags);)
CUDA_STREAM_HOOK(cudaEventRecord, _ptsz, (cudaEvent_t event, Stream stream), return call(no_details, event, stream);)

CUDA_HOOK(cudaGetDeviceCount, (int* count), return call(no_details, count);)
CUDA_HOOK(cudaSetDevice, (int device), return call(device_change(device), device);)
CUDA_HOOK(cudaDeviceReset, (), return call(device_reset);)
// clang-format on

}  // namespace layertrace::cuda
