#include <sys/mman.h>

#include "check.h"

enum { kPage = 4096, kFlags = MAP_PRIVATE | MAP_ANONYMOUS };

OWN_FRAME void leave_seven_of_ten_pages(void) {
  char* pages = mmap(NULL, 10 * kPage, PROT_READ, kFlags, -1, 0);
  CHECK(munmap(pages + 2 * kPage, 3 * kPage - 1) == 0);
}

OWN_FRAME void leave_forty_remapped_pages(void) {
  char* pages = mmap(NULL, kPage, PROT_READ | PROT_WRITE, kFlags, -1, 0);
  pages[0] = 7;
  char* target = mmap(NULL, 40 * kPage, PROT_NONE, kFlags, -1, 0);
  CHECK(mremap(pages, kPage, 40 * kPage, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target && target[0] == 7);
}

int main(void) {
  leave_seven_of_ten_pages();
  leave_forty_remapped_pages();
  CHECK(mmap(NULL, 0, PROT_READ, kFlags, -1, 0) == MAP_FAILED);
  CHECK(munmap((void*)1, kPage) == -1);
}
