// Forks while other threads allocate. As OpenBLAS's does, a fork handler first waits for a thread that makes calls.
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { kChildren = 30 };
static atomic_int done;

static void* allocate(void* until_done) {
  for (int round = 0; round < 3000 || (until_done != NULL && !done); ++round) {
    free(use(malloc(32)));
    if (round % 1000 == 0) usleep(100);
  }
  return NULL;
}

static void wait_for_a_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

OWN_FRAME void leave_in_child(void) { use(malloc(3232)); }

int main(void) {
  pthread_t thread;
  CHECK(pthread_atfork(wait_for_a_thread, NULL, leave_in_child) == 0);
  CHECK(pthread_create(&thread, NULL, allocate, &done) == 0);
  void* inherited = use(malloc(100));
  for (int child = 0, status = -1; child < kChildren; ++child) {
    if (fork() == 0) {
      free(inherited);
      _Exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
  done = 1;
  pthread_join(thread, NULL);
}
