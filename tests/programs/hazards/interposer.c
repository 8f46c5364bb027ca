// Another tool's wrappers, which find the next definition as such tools do.
#include <dlfcn.h>
#include <stddef.h>
#include <sys/types.h>

long interposed_writes;
long interposed_allocations;

void* __libc_malloc(size_t size);  // NOLINT(bugprone-reserved-identifier)

void* malloc(size_t size) {
  interposed_allocations += size == 606;
  return __libc_malloc(size);
}

ssize_t write(int file, const void* bytes, size_t size) {
  ++interposed_writes;
  return ((ssize_t(*)(int, const void*, size_t))dlsym(RTLD_NEXT, "write"))(file, bytes, size);
}

// OpenMP's runtime looks for a tool this way, and would loop if it found itself.
int has_successor(void) { return dlsym(RTLD_NEXT, "has_successor") != NULL; }
