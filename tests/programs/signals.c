// A fast timer's handler writes while the program allocates; then it jumps out of whatever it interrupts.
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

static int log_file;
static volatile sig_atomic_t writes;
static volatile sig_atomic_t jumps;
static sigjmp_buf escape;

static void write_a_byte(int signal) { writes += signal == SIGALRM && write(log_file, "x", 1) == 1; }

static void jump_out(int signal) {
  ++jumps;
  siglongjmp(escape, signal);
}

static void start_timer(void (*handler)(int), int flags, long microseconds) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  const struct itimerval timer = {{0, microseconds}, {0, microseconds}};
  CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

OWN_FRAME void leave_block_afterwards(void) { use(malloc(4242)); }

int main(int count, char** arguments) {
  (void)arguments;
  log_file = open("log", O_WRONLY | O_CREAT, 0600);
  if (count == 1) {
    static char signal_stack[16384];
    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL) == 0);
    start_timer(write_a_byte, SA_ONSTACK, 100);
    while (writes < 2000) free(use(malloc(50)));
  } else {
    if (sigsetjmp(escape, 1) == 0) start_timer(jump_out, 0, 200);
    while (jumps < 500) close(dup(log_file));
  }
  start_timer(SIG_IGN, 0, 0);
  leave_block_afterwards();
}
