// Its constructor runs before the shim's.
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

void* from_constructor;

__attribute__((constructor)) static void leave_in_constructor(void) {
  errno = EDOM;
  from_constructor = calloc(1, 50);
  use(malloc(502));
  const int file = creat("early", 0600);
  CHECK(write(file, "early", 5) == 5 && close(file) == 0);
  CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED && errno == EDOM);
}
