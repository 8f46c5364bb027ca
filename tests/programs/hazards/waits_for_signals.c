// A server that blocks its signals only in main, and shuts down in order when it takes one.
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

int main(void) {
  sigset_t all;
  sigfillset(&all);
  CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0 && write(STDOUT_FILENO, "ready\n", 6) == 6);
  // While nobody waits for it, a signal goes to any thread that does not block it.
  for (uint64_t pending = 0; pending == 0; usleep(1000)) syscall(SYS_rt_sigpending, &pending, sizeof pending);
  int signal = 0;
  CHECK(sigwait(&all, &signal) == 0);
  printf("took %d\n", signal);
}
