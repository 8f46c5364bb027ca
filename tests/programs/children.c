// Makes a child in each way. Each child leaves one block, of a size that names the way.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

OWN_FRAME void leave_block(size_t size) { use(malloc(size)); }

static void reap(pid_t child) {
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void after_fork(pid_t child, size_t size, void* inherited) {
  if (child == 0) {
    free(inherited);
    leave_block(size);
    _exit(0);
  }
  reap(child);
}

static void through_vfork(char* self, int file) {
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child == 0) {
    // As shells do. None of it may reach the parent's records.
    dup2(STDIN_FILENO, file);  // NOLINT(clang-analyzer-unix.Vfork)
    closefrom(3);
    execl("/nonexistent", "nothing", NULL);
    execle(self, self, "3004", NULL, environ);
    _exit(1);
  }
  reap(child);
}

int main(int count, char** arguments) {
  if (count == 2) {
    leave_block(strtoul(arguments[1], NULL, 10));
    return 0;
  }
  const int file = open("parent's", O_WRONLY | O_CREAT, 0600);
  void* inherited = use(malloc(10));
  CHECK(chdir("/") == 0);
  after_fork(fork(), 3001, inherited);
  after_fork(_Fork(), 3002, inherited);
  after_fork((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), 3003, inherited);
  through_vfork(arguments[0], file);
  pid_t child = 0;
  CHECK(posix_spawn(&child, arguments[0], NULL, NULL, (char*[]){arguments[0], "3005", NULL}, environ) == 0);
  reap(child);

  CHECK(write(file, "after", 5) == 5);
  free(inherited);
  CHECK(execlp("no such program", "nothing", NULL) == -1);
  leave_block(3006);
  execv(arguments[0], (char*[]){arguments[0], "3007", NULL});
  return 1;
}
