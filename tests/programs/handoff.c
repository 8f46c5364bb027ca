// Threads pass blocks to each other and reallocate them, so addresses change hands as fast as they can.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "check.h"

enum { kThreads = 4, kRounds = 100000, kSlots = 16 };
static _Atomic(void*) slots[kSlots];

static void* exchange_blocks(void* seed) {
  uint64_t state = (uintptr_t)seed;
  for (int round = 0; round < kRounds; ++round) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    const size_t size = 1100 + (state >> 54);  // too large for glibc's per-thread caches
    void* taken = atomic_exchange(&slots[(state >> 30) % kSlots], NULL);
    free(atomic_exchange(&slots[(state >> 40) % kSlots], realloc(taken, size)));
  }
  return NULL;
}

int main(void) {
  pthread_t threads[kThreads];
  for (uintptr_t index = 0; index < kThreads; ++index)
    CHECK(pthread_create(&threads[index], NULL, exchange_blocks, (void*)index) == 0);
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
  for (int index = 0; index < kSlots; ++index) free(slots[index]);
}
