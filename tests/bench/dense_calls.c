// dense_calls heap|read|pread|write CALLS [THREADS]: makes that many calls of one kind in all, and does nothing else.
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../programs/check.h"

enum { kLive = 4096, kDepth = 16, kPaths = 64, kMostThreads = 64, kFileBytes = 1 << 16 };

/// The bits of `path` choose between two calls at each depth.
OWN_FRAME void* allocate_by(unsigned path, int depth, size_t size) {
  if (depth == 0) return use(malloc(size));
  if (path % 2 == 0) return use(allocate_by(path / 2, depth - 1, size));
  void* block = allocate_by(path / 2, depth - 1, size);
  __asm__ volatile("nop");
  return block;
}

static void* churn(void* calls) {
  void* live[kLive] = {NULL};
  unsigned long state = (unsigned long)live;
  for (long left = *(const long*)calls; left > 0; left -= 2) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    const unsigned path = (state >> 56) % kPaths;
    void** slot = &live[(state >> 40) % kLive];
    free(*slot);
    *slot = allocate_by(path, kDepth, 16 + path * 8);
  }
  return NULL;
}

static void use_heap(long calls, long count) {
  pthread_t threads[kMostThreads];
  CHECK(count > 0 && count <= kMostThreads);
  calls /= count;
  for (int index = 0; index < count; ++index) CHECK(pthread_create(&threads[index], NULL, churn, &calls) == 0);
  for (int index = 0; index < count; ++index) pthread_join(threads[index], NULL);
}

static void use_file(const char* kind, long calls) {
  const int file = open("bytes", O_RDWR | O_CREAT, 0600);
  CHECK(file >= 0 && ftruncate(file, kFileBytes) == 0);
  char byte = 0;
  for (long done = 0; done < calls; ++done) {
    const long offset = done % kFileBytes;
    if (offset == 0) lseek(file, 0, SEEK_SET);
    if (kind[0] == 'r') CHECK(read(file, &byte, 1) == 1);
    if (kind[0] == 'p') CHECK(pread(file, &byte, 1, offset) == 1);
    if (kind[0] == 'w') CHECK(write(file, &byte, 1) == 1);
  }
}

int main(int count, char** arguments) {
  CHECK(count >= 3);
  const long calls = strtol(arguments[2], NULL, 10);
  if (strcmp(arguments[1], "heap") == 0) {
    use_heap(calls, count > 3 ? strtol(arguments[3], NULL, 10) : 1);
  } else {
    use_file(arguments[1], calls);
  }
}
