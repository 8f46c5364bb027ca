// The other end of launch/witness.h. It starts with the signals blocked, and is asked about one at a time.

#include <signal.h>
#include <unistd.h>

int main(void) {
  // A service manager signals a group's processes one by one, so ours may still be on its way.
  const struct timespec patience = {.tv_nsec = 20L * 1000 * 1000};
  for (int number = 0; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
    sigset_t just_this;
    sigemptyset(&just_this);
    sigaddset(&just_this, number);
    siginfo_t got;
    const pid_t sender = sigtimedwait(&just_this, &got, &patience) == number ? got.si_pid : -1;
    if (write(STDIN_FILENO, &sender, sizeof sender) != sizeof sender) break;
  }
  return 0;
}
