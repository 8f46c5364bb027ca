// Preloaded in both runs of a program. At exit it prints what the program could have found out about its process.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((destructor)) static void testify(void) {
  const int error = errno;
  uint64_t blocked = 0;
  uint64_t pending = 0;
  uint64_t handled = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
  syscall(SYS_rt_sigpending, &pending, sizeof pending);
  for (int number = 1; number <= 64; ++number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL) handled |= 1ULL << (number - 1);
  }
  uint64_t descriptors = 0;
  struct stat status;
  for (int number = 0; number < 64; ++number) descriptors |= (uint64_t)(fstat(number, &status) == 0) << number;
  stack_t signal_stack;
  sigaltstack(NULL, &signal_stack);

  pthread_key_t key = 0;
  pthread_key_create(&key, NULL);

  char line[200];
  const int size =
      snprintf(line, sizeof line, "errno %d blocked %lx pending %lx handled %lx stack %d open %lx umask %o key %u\n",
               error, blocked, pending, handled, signal_stack.ss_flags, descriptors, umask(0), key);
  syscall(SYS_write, STDOUT_FILENO, line, size);
}
