// vfork in a loop, while a fast timer's handler makes calls. Each child replaces a descriptor of its own.
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void make_a_call(int signal) { close(-signal); }

int main(void) {
  const int own = creat("own", 0600);
  const int other = creat("other", 0600);
  const struct itimerval timer = {{0, 100}, {0, 100}};
  CHECK(signal(SIGALRM, make_a_call) != SIG_ERR && setitimer(ITIMER_REAL, &timer, NULL) == 0);
  for (volatile int round = 0; round < 3000; ++round) {
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (vfork() == 0) _exit(dup2(other, own) == own && write(own, "", 0) == 0 ? 0 : 1);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    CHECK(wait(NULL) > 0 && write(own, "x", 1) == 1);
  }
}
