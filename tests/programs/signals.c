// A fast timer's handler writes while the program allocates; then it jumps out of whatever it interrupts.
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

static int log_file;
static volatile sig_atomic_t writes;
static sigjmp_buf escape;

static void write_a_byte(int signal) { writes += signal == SIGALRM && write(log_file, "x", 1) == 1; }

static void jump_out(int signal) { siglongjmp(escape, signal); }

static void start_timer(void (*handler)(int), int flags, long microseconds) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  const struct itimerval timer = {{0, microseconds}, {0, microseconds}};
  CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

// From deeper in the stack than any hook that was left.
OWN_FRAME void leave_block_afterwards(void) {
  char depth[2000];
  use(depth);
  use(malloc(4242));
}

int main(int count, char** arguments) {
  (void)arguments;
  log_file = open("log", O_WRONLY | O_CREAT, 0600);
  if (count == 1) {
    static char signal_stack[16384];
    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL) == 0);
    start_timer(write_a_byte, SA_ONSTACK, 100);
    while (writes < 2000) free(use(malloc(50)));
  } else {
    for (volatile int round = 0; round < 200; ++round) {
      if (sigsetjmp(escape, 0) == 0) {
        start_timer(jump_out, 0, 200);
        for (;;) fsync(-1);
      }
      start_timer(SIG_IGN, 0, 0);
      sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
      leave_block_afterwards();
    }
  }
  start_timer(SIG_IGN, 0, 0);
}
