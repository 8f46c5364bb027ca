// Takes every descriptor away in each way, and enters a user namespace, between bursts of allocation.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

enum { kHighest = 1100 };

OWN_FRAME void leave_blocks(void) {
  for (int index = 0; index < 10000; ++index) use(malloc(1));
}

static void fill_every_descriptor(long (*duplicate)(int, int)) {
  const int file = open("own", O_WRONLY | O_CREAT, 0600);
  CHECK(file == 3);
  for (int number = 1000; number < 1024; ++number) CHECK(duplicate(file, number) == number);
  leave_blocks();
  struct stat status;
  for (int number = 1000; number < 1024; ++number) CHECK(fstat(number, &status) == 0 && status.st_size == 0);
  closefrom(3);
}

static long by_libc(int from, int to) { return dup2(from, to); }
static long by_system_call(int from, int to) { return from == to ? to : raw_system_call(SYS_dup3, from, to, 0); }

int main(void) {
  leave_blocks();
  for (int number = 3; number < kHighest; ++number) CHECK(close(number) == -1 && errno == EBADF);
  leave_blocks();
  for (int number = 3; number < kHighest; ++number) syscall(SYS_close, number);
  leave_blocks();
  fill_every_descriptor(by_libc);
  fill_every_descriptor(by_system_call);
  // A second thread would make this fail with EINVAL.
  printf("unshare: %d\n", unshare(CLONE_NEWUSER) == 0 ? 0 : errno);
  leave_blocks();
}
