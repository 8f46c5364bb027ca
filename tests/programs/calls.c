// For the benchmark: N calls of one kind, and nothing else.
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

enum { kLive = 1024, kDepth = 16 };

OWN_FRAME void* allocate_at_depth(int depth, size_t size) {
  return use(depth == 0 ? malloc(size) : allocate_at_depth(depth - 1, size));
}

static void heap(long count) {
  static void* live[kLive];
  unsigned long state = 1;
  for (; count > 0; count -= 2) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    void** slot = &live[(state >> 40) % kLive];
    free(*slot);
    *slot = allocate_at_depth(kDepth, 16 + (state >> 58) * 8);
  }
}

static void reads(long count, const char* path) {
  const int file = open(path, O_RDONLY);
  for (char byte; count > 0; --count) {
    if (read(file, &byte, 1) == 0) lseek(file, 0, SEEK_SET);
  }
}

static void ranges(long count) {
  for (; count > 0; count -= 2) {
    nvtxRangePushA("model.layers.12.self_attn");
    nvtxRangePop();
  }
}

// A server's pattern: steps of like blocks, each of which allocates, and a small leak.
static void requests(long count) {
  enum { kBlocks = 32, kBlocksAllocations = 15 };
  for (; count > 0; count -= kBlocks * (2 + 2 * kBlocksAllocations)) {
    nvtxRangePushA("request");
    for (int block = 0; block < kBlocks; ++block) {
      const char name[] = {'l', 'a', 'y', 'e', 'r', '.', (char)('0' + block / 10), (char)('0' + block % 10), 0};
      nvtxRangePushA(name);
      for (int index = 0; index < kBlocksAllocations; ++index) free(allocate_at_depth(index, 64 + (size_t)block));
      nvtxRangePop();
    }
    use(malloc(24));
    nvtxRangePop();
  }
}

// The same in batches, each of three million calls.
static void batches(long count) {
  enum { kCalls = 3000000 };
  for (; count > 0; count -= kCalls) {
    nvtxRangePushA("batch");
    requests(kCalls);
    nvtxRangePop();
  }
}

int main(int count, char** arguments) {
  CHECK(count == 3);
  const long calls = strtol(arguments[2], NULL, 10);
  if (strcmp(arguments[1], "heap") == 0) heap(calls);
  if (strcmp(arguments[1], "read") == 0) reads(calls, arguments[0]);
  if (strcmp(arguments[1], "nvtx") == 0) ranges(calls);
  if (strcmp(arguments[1], "requests") == 0) requests(calls);
  if (strcmp(arguments[1], "batches") == 0) batches(calls);
}
