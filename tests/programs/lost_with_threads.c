// Exits while threads wait, compute, allocate and start others. Functions named lose_* lose blocks.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

static sem_t ready;
static _Thread_local void* volatile own;
static pthread_key_t key;

static void start(void* (*work)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
  while (sem_wait(&ready) != 0) continue;
}

OWN_FRAME void* lose_by_ending(void* unused) {
  void* volatile local = malloc(1001);
  own = malloc(1002);
  return local == NULL ? local : NULL;
}

OWN_FRAME void lose_deep_in_stack(void) {
  void* volatile slots[2000] = {malloc(1003)};
  (void)slots;
  use(NULL);
}

// Neither call is restarted after a stop, unless the tracer sees to it.
static void* wait_for_events(void* unused) {
  void* volatile local = malloc(11);
  own = malloc(12);
  pthread_setspecific(key, malloc(13));
  struct epoll_event event;
  const int poller = epoll_create1(0);
  sem_post(&ready);
  epoll_wait(poller, &event, 1, -1);
  _exit(local != NULL ? 91 : 92);
}

static void* wait_for_signal(void* unused) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  sem_post(&ready);
  sigwaitinfo(&signals, NULL);
  _exit(93);
}

static volatile int spinning;

static void* keep_in_register(void* unused) {
  void* block = malloc(14);
  sem_post(&ready);
  SPIN_WITH_REGISTER(block, spinning);
  return NULL;
}

static void* keep_in_vector_register(void* unused) {
  sem_post(&ready);
  void* block = malloc(15);
  SPIN_WITH_VECTOR_REGISTER(block, spinning);
  return NULL;
}

// The children's only pointers are nearly always on the move.
static void* keep_moving(void* unused) {
  void** table = calloc(64, sizeof *table);
  for (int index = 0; index < 64; ++index) table[index] = malloc(16);
  sem_post(&ready);
  for (size_t round = 0;; ++round) {
    void* fence = use(malloc(600));
    table = use(realloc(table, round % 2 == 0 ? 100000 : 512));
    free(fence);
  }
  return NULL;
}

static void* pass_block(void* block) { return block; }

static void* keep_starting_threads(void* unused) {
  sem_post(&ready);
  for (;;) {
    pthread_t thread;
    void* block = NULL;
    CHECK(pthread_create(&thread, NULL, pass_block, malloc(17)) == 0 && pthread_join(thread, &block) == 0);
    free(block);
  }
  return NULL;
}

static pthread_t first;

static void* exit_last(void* unused) {
  sem_post(&ready);
  pthread_join(first, NULL);
  exit(3);
}

// A thread can have only one tracer.
static void* be_traced(void* unused) {
  const pid_t self = gettid();
  int done[2];
  CHECK(pipe(done) == 0);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (fork() == 0) {
    close(done[0]);
    CHECK(ptrace(PTRACE_SEIZE, self, NULL, NULL) == 0);
    close(done[1]);
    waitpid(self, NULL, __WALL);
    _exit(0);
  }
  close(done[1]);
  read(done[0], done, 1);
  sem_post(&ready);
  for (;;) pause();
  return NULL;
}

static void on_child(int signal) { _exit(94); }

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  sem_init(&ready, 0, 0);
  pthread_key_create(&key, NULL);
  signal(SIGCHLD, on_child);
  start(wait_for_events);
  start(wait_for_signal);
  if (strcmp(mode, "busy") == 0) {
    start(keep_in_register);
    start(keep_in_vector_register);
    while (spinning < 2) usleep(1000);
    start(keep_moving);
    start(keep_moving);
    start(keep_starting_threads);
  }
  if (strcmp(mode, "traced") == 0) start(be_traced);
  if (strcmp(mode, "main ends") == 0) {
    first = pthread_self();
    start(exit_last);
  }
  pthread_t ending;
  CHECK(pthread_create(&ending, NULL, lose_by_ending, NULL) == 0 && pthread_join(ending, NULL) == 0);
  lose_deep_in_stack();
  if (strcmp(mode, "main ends") == 0) pthread_exit(NULL);
  return 3;
}
