// Does known amounts of each thing that the kernel counts, making calls all the while.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

enum { kMiB = 1 << 20 };

static void idle_with_calls(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    usleep(2000);
    free(use(malloc(1)));
  }
}

static void* touched(size_t bytes, int flags, int file) {
  void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  CHECK(memory != MAP_FAILED);
  return memset(memory, 1, bytes);
}

static void transfer(int calls) {
  static char bytes[1000];
  const int zero = open("/dev/zero", O_RDWR);
  for (int call = 0; call < calls; ++call) CHECK(read(zero, bytes, 1000) == 1000 && write(zero, bytes, 10) == 10);
  close(zero);
}

static void forbid_getrusage(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int count, char** arguments) {
  if (count > 1 && strcmp(arguments[1], "filtered") == 0) {
    idle_with_calls(3);
    forbid_getrusage();
    idle_with_calls(3);
  }
  if (count > 1 && strcmp(arguments[1], "children") == 0) {
    transfer(3);
    if (fork() == 0) {
      transfer(7);
      _exit(0);
    }
    wait(NULL);
    execl(arguments[0], arguments[0], "successor", NULL);
  }
  if (count > 1 && strcmp(arguments[1], "quiet_child") == 0) {
    const int zero = open("/dev/zero", O_RDONLY);
    if (fork() == 0) {
      // None of this passes a hook.
      char bytes[1000];
      raw_system_call(SYS_read, zero, (long)bytes, sizeof bytes);
      while (clock() < CLOCKS_PER_SEC / 10) continue;
      _exit(0);
    }
    return wait(NULL) < 0;
  }
  if (count > 1) return transfer(5), 0;

  // No call is made while this is resident, so only the kernel's own peak can show it.
  munmap(touched(96 * kMiB, MAP_PRIVATE | MAP_ANONYMOUS, -1), 96 * kMiB);
  use(touched(32 * kMiB, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  use(touched(16 * kMiB, MAP_SHARED | MAP_ANONYMOUS, -1));
  transfer(20000);
  idle_with_calls(300);
  while (clock() < CLOCKS_PER_SEC / 5) continue;
}
