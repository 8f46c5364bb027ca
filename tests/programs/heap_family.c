// Every C allocation function, at its edges too. Each leaves one block, of a size that names it.
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

#include "check.h"

extern void free_sized(void* block, size_t size) __attribute__((weak));

OWN_FRAME void leave_blocks(void) {
  use(malloc(1001));
  use(calloc(2, 501));
  use(realloc(use(malloc(10)), 1003));
  use(reallocarray(use(malloc(10)), 4, 251));
  void* aligned = NULL;
  CHECK(posix_memalign(&aligned, 256, 1005) == 0 && (uintptr_t)aligned % 256 == 0);
  use(aligned_alloc(64, 1024));
  use(memalign(128, 1007));
  use(valloc(1008));
  use(pvalloc(1009));

  void* kept = use(malloc(1010));
  volatile size_t huge = SIZE_MAX / 2;
  CHECK(realloc(use(kept), huge) == NULL && errno == ENOMEM);
}

OWN_FRAME void leave_nothing(void) {
  volatile size_t huge = SIZE_MAX / 2;
  volatile size_t none = 0;
  free(use(malloc(none)));
  free(use(NULL));
  CHECK(realloc(use(malloc(5)), none) == NULL);
  CHECK(use(calloc(huge, 4)) == NULL && errno == ENOMEM);
  CHECK(use(reallocarray(NULL, huge, 4)) == NULL && errno == ENOMEM);
  void* untouched = &untouched;
  CHECK(posix_memalign(&untouched, 3, 8) == EINVAL && untouched == &untouched);

  errno = EDOM;
  void* block = use(malloc(100));
  CHECK(errno == EDOM && malloc_usable_size(block) >= 100);
  free_sized ? free_sized(block, 100) : free(block);
  CHECK(errno == EDOM);
}

int main(void) {
  CHECK(errno == 0);
  leave_blocks();
  leave_nothing();
}
