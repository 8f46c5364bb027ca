// A thread with the least stack that is allowed, and a handler on a signal stack of the traditional size, each make
// every class of call for the first time, and fill a block of the spool. Both stacks end in a guard page.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

// The kernel's own frame comes on top of this, and varies with the processor.
enum { kHandlersRoom = 4096 };

OWN_FRAME void* make_every_call(void* path) {
  for (int index = 0; index < 5000; ++index) use(malloc(7));
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  CHECK(write(file, "x", 1) == 1 && pread(file, &(char){0}, 1, 0) == 1);
  void* mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
  CHECK(mapping != MAP_FAILED && munmap(mapping, 1) == 0 && close(file) == 0);
  return NULL;
}

static void handle(int signal) { make_every_call("by_handler"); }

static void on_signal_stack(void) {
  const size_t size = sysconf(_SC_MINSIGSTKSZ) + kHandlersRoom;
  const size_t page = getpagesize();
  char* memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(memory, page, PROT_NONE) == 0);
  CHECK(sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL) == 0);
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL) == 0);
  // In a child, the handler's first call starts a stream too.
  if (_Fork() == 0) _exit(raise(SIGUSR1));
  int status = -1;
  CHECK(wait(&status) > 0 && status == 0);
}

int main(void) {
  pthread_attr_t least;
  pthread_t thread;
  CHECK(pthread_attr_init(&least) == 0 && pthread_attr_setstacksize(&least, PTHREAD_STACK_MIN) == 0);
  CHECK(pthread_create(&thread, &least, make_every_call, "by_thread") == 0 && pthread_join(thread, NULL) == 0);
  on_signal_stack();
}
