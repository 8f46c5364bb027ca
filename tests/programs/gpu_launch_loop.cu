// For the benchmark: gpu_launch_loop LAUNCHES, in steps of a model of 32 blocks.
#include <cuda_runtime.h>

#include "check.h"

template <int Number>
__global__ void work() {}

constexpr int kBlocks = 32;
constexpr int kLaunchesInABlock = 4;

OWN_FRAME void run_block() {
  work<0><<<1, 128>>>();
  work<1><<<2, 256>>>();
  work<2><<<1, 64>>>();
  work<3><<<3, 256>>>();
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  for (long left = strtol(arguments[1], nullptr, 10); left > 0; left -= kBlocks * kLaunchesInABlock) {
    for (int block = 0; block < kBlocks; ++block) run_block();
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
  }
}
