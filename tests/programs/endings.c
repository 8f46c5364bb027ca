// Leaves N blocks of 10 bytes from each of two threads, and then ends in the way that it is told to.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static long blocks;
static sem_t left;
static void* until_destructor;

OWN_FRAME void leave_blocks(void) {
  for (long index = 0; index < blocks; ++index) use(malloc(10));
}

OWN_FRAME void allocate_until_destructor(void) { until_destructor = use(malloc(99)); }
__attribute__((destructor)) static void free_at_last(void) { free(until_destructor); }

static void* leave_and_idle(void* stays) {
  leave_blocks();
  sem_post(&left);
  if (stays != NULL) pause();
  return NULL;
}

int main(int count, char** arguments) {
  CHECK(count == 3 && sem_init(&left, 0, 0) == 0);
  const char* way = arguments[1];
  blocks = strtol(arguments[2], NULL, 10);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, leave_and_idle, strcmp(way, "pthread_exit") == 0 ? NULL : &left) == 0);
  allocate_until_destructor();
  leave_blocks();
  sem_wait(&left);

  if (strcmp(way, "_exit") == 0) _exit(3);
  if (strcmp(way, "quick_exit") == 0) quick_exit(3);
  if (strcmp(way, "exec") == 0) execlp("true", "true", NULL);
  if (strcmp(way, "pthread_exit") == 0) pthread_exit(NULL);
  if (strcmp(way, "kill") == 0) raise(SIGKILL);
  if (strcmp(way, "crash") == 0) raise(SIGSEGV);
  if (strcmp(way, "wait") == 0) {
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    pause();
  }
  return 3;
}
