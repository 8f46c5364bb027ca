// Takes orders as server.c does, but only "requests N". A request launches one kernel of 1 ms, and does not wait.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void answer() {}

int main() {
  cudaFree(nullptr);
  for (char line[64] = "";;) {
    syscall(SYS_write, 1, line, std::snprintf(line, sizeof line, "%d\n", getpid()));
    std::memset(line, 0, sizeof line);
    if (syscall(SYS_read, 0, line, sizeof line - 1) <= 0) return cudaDeviceSynchronize();
    for (long left = std::strtol(std::strchr(line, ' '), nullptr, 10); left > 0; --left) {
      nvtxRangePushA("request");
      answer<<<1000, 256>>>();
      nvtxRangePop();
    }
  }
}
