// Ways for a process that uses the GPU to go on and to end. The argument names one.
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

#define OK(call) CHECK((call) == cudaSuccess)

__global__ void work() {}

void run(int kernels, int blocks = 5) {
  for (int index = 0; index < kernels; ++index) work<<<blocks, 32>>>();
  OK(cudaDeviceSynchronize());
}

template <class Child>
void in_children(int count, Child child) {
  for (int index = 0; index < count; ++index) {
    if (fork() != 0) continue;
    child();
    exit(0);
  }
  for (int status = 0; count-- > 0;) CHECK(wait(&status) > 0 && status == 0);
}

void on_threads_and_devices() {
  std::vector<std::thread> threads;
  for (int index = 0; index < 6; ++index) {
    threads.emplace_back([index] {
      cudaStream_t stream;
      OK(cudaSetDevice(index % 3));
      OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      for (int kernel = 0; kernel < 300; ++kernel) work<<<20 * (index + 1), 32, 0, stream>>>();
      OK(cudaStreamSynchronize(stream));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// Made before CUDA starts, so it is destroyed after the shim's last flush.
struct FreedAtExit {
  ~FreedAtExit() {
    if (block != nullptr) cudaFree(block);
  }
  void* block = nullptr;
} freed_at_exit;

int main(int, char** arguments) {
  const std::string way = arguments[1];
  if (way == "workers") {
    in_children(2, [] { run(200, 500); });
    return 0;
  }
  OK(cudaMalloc(&freed_at_exit.block, 1000));
  run(10);
  if (way == "devices") on_threads_and_devices();
  if (way == "long") {
    for (int round = 0; round < 14; ++round) run(100, 1000);
  }
  if (way == "many") run(30000, 1);
  if (way == "fork") {
    in_children(2, [] {
      void* block;
      CHECK(cudaMalloc(&block, 1) != cudaSuccess);
    });
    run(10);
  }
  if (way == "wrong_free") {
    void* block;
    OK(cudaMalloc(&block, 777));
    CHECK(cudaFreeHost(block) != cudaSuccess);
  }
  if (way == "registered") {
    alignas(4096) static char blocks[2][8192];
    OK(cudaHostRegister(blocks[0], 8192, cudaHostRegisterDefault));
    OK(cudaHostRegister(blocks[1], 4096, cudaHostRegisterDefault));
    OK(cudaHostUnregister(blocks[0]));
  }
  if (way == "unfinished") work<<<5'000'000, 32>>>();
  if (way == "_exit") _exit(0);
  if (way == "exec") execlp("true", "true", nullptr);
  if (way == "pthread_exit") {
    std::thread([] {
      usleep(600'000);  // so that the shim's threads find it running
      run(5);
    }).detach();
    pthread_exit(nullptr);
  }
  if (way == "kill") raise(SIGKILL);
}
