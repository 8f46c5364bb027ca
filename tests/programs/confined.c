// Gives up its privileges in the ways that servers do. Needs root.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { kNobody = 65534 };

OWN_FRAME void leave_blocks(void) {
  for (int index = 0; index < 10000; ++index) use(malloc(1));
}

int main(void) {
  CHECK(mkdir("jail", 0700) == 0);
  if (fork() == 0) {
    CHECK(chroot("jail") == 0 && setuid(kNobody) == 0);
    leave_blocks();
    _exit(0);
  }
  wait(NULL);
  closefrom(0);
  for (int number = 0; number < 3; ++number) CHECK(open("data", O_WRONLY | O_CREAT, 0600) == number);
  CHECK(setuid(kNobody) == 0);
  leave_blocks();
}
