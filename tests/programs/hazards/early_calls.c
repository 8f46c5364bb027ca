// Calls before libc has started and before the shim's constructor, whose blocks are then used as any others are.
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

extern void* from_constructor;
static char* from_preinit;

static void before_libc(void) {
  // A lookup that fails allocates inside the loader.
  CHECK(dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL);
  from_preinit = strdup("first");
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = before_libc;

int main(void) {
  printf("errno %d\n", errno);
  CHECK((uintptr_t)from_preinit % 16 == 0 && malloc_usable_size(from_preinit) >= 6);
  char* moved = realloc(from_preinit, 100000);
  CHECK(strcmp(moved, "first") == 0 && malloc_usable_size(from_constructor) >= 50);
  free(moved);
  free(from_constructor);
}
