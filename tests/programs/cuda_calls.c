// A plugin that calls the CUDA runtime, as a Python extension would. It is built for per-thread default streams.
#include <cuda_runtime_api.h>

#include "check.h"

void register_kernel(void* module, const void* stub, const char* symbol, const char* name, int limit, void* thread,
                     void* block, void* block_size, void* grid_size, void* warp_size) __asm__("__cudaRegisterFunction");

static void* block;
static size_t pitch;
static const char stub;

OWN_FRAME void leave_device_blocks(void) {
  cudaMalloc(&block, 1000);
  cudaMallocAsync(&block, 2000, NULL);
  cudaMallocPitch(&block, &pitch, 500, 6);
  cudaMallocHost(&block, 4000);
  cudaMallocManaged(&block, 5000, cudaMemAttachGlobal);
  use(block);
}

int run_plugin(void) {
  leave_device_blocks();
  cudaMalloc(&block, 1 << 20);
  cudaMemcpy(block, &stub, 300, cudaMemcpyHostToDevice);
  cudaMemcpy(block, &stub, 400, cudaMemcpyHostToDevice);
  cudaMemcpy(&pitch, block, sizeof pitch, cudaMemcpyDeviceToHost);
  cudaFree(block);

  cudaSetDevice(1);
  cudaMalloc(&block, 7000);
  cudaDeviceReset();

#ifdef STAND_IN
  register_kernel(NULL, &stub, "", "_Z5scalePfi", -1, NULL, NULL, NULL, NULL, NULL);
#endif
  for (int launch = 0; launch < 3; ++launch)
    cudaLaunchKernel(&stub, (dim3){4, 2, 1}, (dim3){256, 1, 1}, NULL, 64, NULL);
  cudaLaunchKernel(&stub, (dim3){1, 1, 1}, (dim3){2048, 1, 1}, NULL, 0, NULL);
  cudaStreamSynchronize(NULL);
  return cudaMalloc(&block, 1ULL << 50);
}
