// A thread with a cancellation pending makes calls that must not act on it, and then one that must.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

enum { kPoints = 7 };
static int file;
static volatile int survived;

OWN_FRAME void leave_blocks(void) {
  for (int index = 0; index < 5000; ++index) use(malloc(38));
}

static void* run(void* argument) {
  const intptr_t point = (intptr_t)argument;
  char byte = 0;
  pthread_cancel(pthread_self());
  leave_blocks();
  CHECK(munmap(mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0), 1) == 0 && dup2(file, 20) == 20);
  ++survived;
  if (point == 0) read(file, &byte, 1);
  if (point == 1) write(file, &byte, 1);
  if (point == 2) open("file", O_RDONLY);
  if (point == 3) close(20);
  if (point == 4) fsync(file);
  if (point == 5) preadv(file, &(struct iovec){&byte, 1}, 1, 0);
  if (point == 6) fcntl(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
  return NULL;
}

int main(void) {
  file = open("file", O_RDWR | O_CREAT, 0600);
  for (intptr_t point = 0; point < kPoints; ++point) {
    pthread_t thread;
    void* result = NULL;
    CHECK(pthread_create(&thread, NULL, run, (void*)point) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && survived == point + 1);
  }
  leave_blocks();
}
