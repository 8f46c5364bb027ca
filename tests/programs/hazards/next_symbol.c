// Looks symbols up in each way, beside a library that wraps write and malloc.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "check.h"

extern long interposed_writes;
extern long interposed_allocations;
int has_successor(void);

OWN_FRAME void leave_block(void) { use(malloc(606)); }

int main(void) {
  CHECK(dlerror() == NULL && !has_successor());
  // The error waits through the first call of each hook.
  leave_block();
  CHECK(write(creat("wrapped", 0600), "abc", 3) == 3);
  CHECK(dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL);
  CHECK(close(dup(0)) == 0 && fclose(fopen("wrapped", "r")) == 0 && dlerror() != NULL && dlerror() == NULL);
  CHECK(interposed_writes == 1 && interposed_allocations == 1);

  // The old version of this function would hand a file that is no program to the shell.
  pid_t child = 0;
  CHECK(close(creat("no_program", 0700)) == 0);
  printf("spawn: %d\n", posix_spawn(&child, "no_program", NULL, NULL, (char*[]){"no_program", NULL}, environ));

  const char* probed[] = {"free_sized", "cblas_sgemm", "io_uring_submit", "io_submit", "_Znwm", "_Unwind_Resume"};
  for (size_t index = 0; index < sizeof probed / sizeof *probed; ++index)
    printf("%s: %d\n", probed[index], dlsym(RTLD_DEFAULT, probed[index]) != NULL);
}
