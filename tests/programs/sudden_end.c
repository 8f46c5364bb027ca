// Threads write and allocate flat out, until a timer ends the process: sudden_end WAY MICROSECONDS.
// The file `truth` counts each thread's calls that have returned, and its own file the writes that took effect.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { kThreads = 3 };

static volatile struct { int64_t writes, blocks; } * returned;
static int files[kThreads];
static pthread_barrier_t started;

OWN_FRAME void leave_block(size_t size) { use(malloc(size)); }

static void* work(void* argument) {
  const intptr_t index = (intptr_t)argument;
  pthread_barrier_wait(&started);
  while (write(files[index], "x", 1) == 1) {
    ++returned[index].writes;
    for (int block = 0; block < 8; ++block) {
      leave_block(1);
      ++returned[index].blocks;
      free(use(malloc(100)));
    }
  }
  abort();
}

static void crash(int signal) { *(volatile int*)use(NULL) = signal; }
static void leave(int signal) { _exit(signal == SIGALRM ? 3 : 1); }
static void replace(int signal) { execl("/bin/true", "true", NULL); }

int main(int count, char** arguments) {
  const int truth = open("truth", O_RDWR | O_CREAT, 0600);
  CHECK(count == 3 && ftruncate(truth, kThreads * sizeof *returned) == 0);
  returned = mmap(NULL, kThreads * sizeof *returned, PROT_READ | PROT_WRITE, MAP_SHARED, truth, 0);
  pthread_barrier_init(&started, NULL, kThreads);
  for (intptr_t index = 0; index < kThreads; ++index) {
    files[index] = creat((char[]){(char)('0' + index), 0}, 0600);
    pthread_t thread;
    CHECK(index == 0 || pthread_create(&thread, NULL, work, (void*)index) == 0);
  }

  const char* way = arguments[1];
  signal(SIGALRM, strcmp(way, "crash") == 0 ? crash : strcmp(way, "_exit") == 0 ? leave : replace);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = strcmp(way, "kill") == 0 ? SIGKILL : SIGALRM};
  const struct itimerspec moment = {.it_value.tv_nsec = 1000 * strtol(arguments[2], NULL, 10)};
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &moment, NULL) == 0);
  work(NULL);
}
