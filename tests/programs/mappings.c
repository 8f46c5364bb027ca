#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { kFlags = MAP_PRIVATE | MAP_ANONYMOUS };
static size_t page;

OWN_FRAME void leave_seven_of_ten_pages(void) {
  char* pages = mmap(NULL, 10 * page, PROT_READ, kFlags, -1, 0);
  CHECK(munmap(pages + 2 * page, 2 * page + 1) == 0);
}

OWN_FRAME void leave_forty_remapped_pages(void) {
  char* pages = mmap(NULL, page, PROT_READ | PROT_WRITE, kFlags, -1, 0);
  pages[0] = 7;
  char* target = mmap(NULL, 40 * page, PROT_NONE, kFlags, -1, 0);
  CHECK(mremap(pages, page, 40 * page, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target && target[0] == 7);
}

int main(void) {
  page = getpagesize();
  leave_seven_of_ten_pages();
  leave_forty_remapped_pages();
  CHECK(mmap(NULL, 0, PROT_READ, kFlags, -1, 0) == MAP_FAILED);
  CHECK(munmap((void*)1, page) == -1);
}
