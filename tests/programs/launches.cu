// Built by nvcc. With no GPU each call fails, but it still goes through NVIDIA's own runtime.
#include <cstdio>

template <class T>
__global__ void fill(T* values, T value) {
  values[threadIdx.x] = value;
}

int main() {
  float* values = nullptr;
  const cudaError_t allocated = cudaMalloc(&values, 4096);
  for (int launch = 0; launch < 3; ++launch) fill<<<dim3(2, 3), 64>>>(values, 1.0F);
  std::printf("%d %d\n", allocated, cudaDeviceSynchronize());
}
