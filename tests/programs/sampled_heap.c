// sampled_heap SCENE: many blocks, whose true figures are known.
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

enum { kSteps = 200, kBlocksInAStep = 500, kBlocks = kSteps * kBlocksInAStep, kCached = 60000, kLarge = 100000 };

static void* blocks[kBlocks];

OWN_FRAME void* keep_small(void) { return use(malloc(24)); }
OWN_FRAME void* keep_middling(void) { return use(calloc(10, 100)); }
OWN_FRAME void* keep_large(void) { return use(malloc(kLarge)); }
OWN_FRAME void* leak(void) { return use(malloc(300)); }
OWN_FRAME void* cache(void) { return use(malloc(200)); }

// In a fixed rhythm, which a sampler that counted bytes could fall in with.
static void sizes(void) {
  for (int index = 0; index < kBlocks; ++index) {
    keep_small();
    keep_middling();
    if (index % 1000 == 0) keep_large();
  }
}

static void* free_all(void* unused) {
  for (int index = 0; index < kBlocks; ++index) free(blocks[index]);
  return NULL;
}

// Each block is resized, fails to be, and is freed by another thread.
static void resizes(void) {
  const volatile size_t too_large = (size_t)1 << 62;
  for (int index = 0; index < kBlocks; ++index) {
    void* block = realloc(use(malloc(40)), 100 + index % 3 * 900);
    CHECK(block != NULL);
    if (index % 100 == 0) CHECK(realloc(use(block), too_large) == NULL);
    blocks[index] = block;
  }
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, free_all, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

// A full cache replaces its entries, with or without a leak beside it. It waits for a line before its steps.
static void serve(int leaks) {
  for (int index = 0; index < kCached; ++index) blocks[index] = cache();
  CHECK(write(STDOUT_FILENO, "full\n", 5) == 5);
  char line = 0;
  CHECK(read(STDIN_FILENO, &line, 1) >= 0);
  for (int step = 0, next = 0; step < kSteps; ++step) {
    nvtxRangePushA("request");
    for (int index = 0; index < kBlocksInAStep; ++index) {
      if (leaks) leak();
      if (index % 2 == 0) continue;
      free(blocks[next]);
      blocks[next] = cache();
      next = (next + 1) % kCached;
    }
    nvtxRangePop();
  }
}

// One stack loads far more than it then leaks.
static void load_and_leak(void) {
  for (int step = 0; step < kSteps; ++step) {
    nvtxRangePushA("request");
    for (long left = step == 0 ? 8 * kBlocks : kBlocksInAStep / 25; left > 0; --left) leak();
    nvtxRangePop();
  }
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  if (strcmp(arguments[1], "sizes") == 0) sizes();
  if (strcmp(arguments[1], "resizes") == 0) resizes();
  if (strcmp(arguments[1], "load") == 0) load_and_leak();
  if (strcmp(arguments[1], "cache") == 0) serve(0);
  if (strcmp(arguments[1], "leak") == 0) serve(1);
}
