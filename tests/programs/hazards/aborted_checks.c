// Overruns a buffer by each fortified call, in a child, which libc must abort.
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void overrun(int way) {
  char small[8];
  const volatile int size = 64;
  const volatile int creating = O_CREAT | O_WRONLY;
  FILE* zeros = fopen("/dev/zero", "r");
  if (way == 0) read(fileno(zeros), small, size);
  if (way == 1) pread(fileno(zeros), small, size, 0);
  if (way == 2) fread(small, 1, size, zeros);
  if (way == 3) fgets(small, size, zeros);
  if (way == 4) open("no_mode", creating);
  if (way == 5) openat(AT_FDCWD, "no_mode", creating);  // NOLINT(bugprone-unused-return-value)
  if (way == 6) fprintf(stdout, use((char[]){"%n"}), &way);
  _exit(0);
}

int main(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (int way = 0, status = 0; way < 7; ++way) {
    if (fork() == 0) overrun(way);
    CHECK(wait(&status) > 0 && WTERMSIG(status) == SIGABRT);
  }
}
