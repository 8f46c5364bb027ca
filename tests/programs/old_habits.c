// Things that old programs do, which a careless shim would break.
#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

// The program's own, in terms of libc's.
int own_vprintf(const char* format, va_list values) __asm__("vprintf");
int own_vprintf(const char* format, va_list values) { return printf("%s%d\n", format, va_arg(values, int)); }

int main(int count, char** arguments, char** variables) {
  while (*variables++ != NULL) {
  }
  // The room for a process title runs from the first argument to the end of the last variable.
  CHECK(variables[-2] > arguments[0] && variables[-2] - arguments[0] < 1 << 22);
  for (const Elf64_auxv_t* entry = (const Elf64_auxv_t*)variables; entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_PAGESZ) printf("page size %lu\n", entry->a_un.a_val);
  }

  // A stream that a child writes to as well.
  CHECK(fflush(stdout) == 0 && freopen("shared", "w", stderr) != NULL && fputs("parent", stderr) >= 0);
  CHECK(fflush(stderr) == 0 && system("head -c 1000 /dev/zero >&2") == 0);
  CHECK(dprintf(creat("printed", 0600), "%030d", count) == 30);

  // With no descriptor free, the kernel may fail the call before it looks at the path.
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0 && open(use((void*)8), O_RDONLY) == -1);
}
