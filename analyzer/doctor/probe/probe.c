// A program of known behaviour for `layertrace doctor`. Each line that it prints is a key, a space and a value.

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "gpu.h"
#include "known.h"

static void* volatile latest_block;  // or the compiler would leave the calls out

static int make_calls(const char* file) {
  for (int index = 0; index < kProbeBlocks; ++index) latest_block = malloc(kProbeBlockBytes);
  if (mmap(NULL, kProbeMappedBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) return 1;
  char bytes[kProbeReadBytes];
  const int descriptor = open(file, O_RDONLY);
  return descriptor < 0 || read(descriptor, bytes, sizeof bytes) != (ssize_t)sizeof bytes || close(descriptor) != 0;
}

static void* wait_for_ever(void* unused) {
  for (;;) pause();
  return unused;
}

// The leak check needs ptrace only if another thread is alive at exit.
static int leave_a_thread(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, wait_for_ever, NULL) != 0;
}

static int compute(void) {
  const clock_t start = clock();
  while (start != (clock_t)-1 && clock() - start < CLOCKS_PER_SEC / 25) {
    for (volatile int turn = 0; turn < 100000; ++turn) continue;
  }
  return 0;
}

int main(int count, char** arguments) {
  const char* task = count == 2 ? arguments[1] : "";
  if (setvbuf(stdout, NULL, _IOLBF, 0) != 0) return 1;  // what it has said must survive a crash
  if (strcmp(task, "glibc") == 0) return printf("glibc %s\n", gnu_get_libc_version()) < 0;
  if (strcmp(task, "calls") == 0) return make_calls(arguments[0]);
  if (strcmp(task, "killed") == 0) return make_calls(arguments[0]) || raise(SIGKILL);
  if (strcmp(task, "leak") == 0) return make_calls(arguments[0]) || leave_a_thread();
  if (strcmp(task, "compute") == 0) return compute();
  if (strcmp(task, "gpu") == 0) return use_gpu();
  fputs("This program is run by `layertrace doctor`.\n", stderr);
  return 2;
}
