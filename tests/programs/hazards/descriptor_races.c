// Threads take and give up descriptors and mappings as fast as they can, so each gets numbers and addresses that
// another has just released.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { kThreads = 4, kRounds = 2000 };

OWN_FRAME void* churn(void* argument) {
  const intptr_t size = (intptr_t)argument;
  const char name[] = {(char)('0' + size), 0};
  for (int round = 0; round < kRounds; ++round) {
    const int file = open(name, O_WRONLY | O_CREAT, 0600);
    const int copy = dup(file);
    CHECK(close(file) == 0 && write(copy, "abcd", size) == size && close(copy) == 0);
    void* mapping = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(munmap(mremap(mapping, 4096, 8192, MREMAP_MAYMOVE), 8192) == 0);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[kThreads];
  for (intptr_t index = 0; index < kThreads; ++index)
    CHECK(pthread_create(&threads[index], NULL, churn, (void*)(index + 1)) == 0);
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
}
