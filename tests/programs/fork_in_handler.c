// A timer's handler forks while the program writes, and each child returns into whatever was interrupted.
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

// Some of the moments that matter last a few instructions.
enum { kForks = 600 };

static volatile sig_atomic_t forks;
static volatile sig_atomic_t is_child;

static void fork_now(int signal) {
  if (forks++ < kForks && _Fork() == 0) is_child = signal;
}

int main(void) {
  const int sink = open("/dev/null", O_WRONLY);
  const struct itimerval timer = {{0, 1000}, {0, 1000}};
  CHECK(signal(SIGALRM, fork_now) != SIG_ERR && setitimer(ITIMER_REAL, &timer, NULL) == 0);
  long writes = 0;
  for (; forks < kForks; ++writes) {
    CHECK(write(sink, "x", 1) == 1);
    if (is_child) _exit(0);
  }
  if (is_child) _exit(0);
  for (int status = 0; wait(&status) > 0;) CHECK(status == 0);
  printf("%d %ld\n", getpid(), writes);
}
