// The arguments that only some forms of a call have, and descriptors that arrive or go by the rarer routes.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

static void forward_arguments(void) {
  umask(0);
  struct stat status;
  const int file = openat(AT_FDCWD, "with_mode", O_RDWR | O_CREAT, 0654);
  const int unnamed = openat(AT_FDCWD, ".", O_RDWR | O_TMPFILE, 0621);
  printf("unnamed: %o\n", fstat(unnamed, &status) == 0 ? status.st_mode : 0);

  struct flock lock = {.l_type = F_WRLCK, .l_start = 5, .l_len = 7};
  CHECK(fcntl(file, F_OFD_SETLK, &lock) == 0 && fcntl(file, F_DUPFD_CLOEXEC, 40) == 40);
  lock = (struct flock){.l_type = F_WRLCK};
  CHECK(fcntl(open("with_mode", O_RDWR), F_OFD_GETLK, &lock) == 0 && lock.l_start == 5 && lock.l_len == 7);

  const size_t page = getpagesize();
  char* place = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  place[0] = 'x';
  CHECK(mremap(place, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, place + page) == place + page && place[page] == 'x');
}

// Each next file takes the same number by a call that has no hook.
static void write_to_successor(int number, const char* name) {
  char draft[] = "draftXXXXXX";
  CHECK(mkstemp(draft) == number && rename(draft, name) == 0 && write(number, "abc", 3) == 3);
}

static void follow_descriptors(void) {
  const int number = creat("streamed", 0600);
  FILE* stream = fdopen(number, "w");
  CHECK(fwrite("12345", 1, 5, stream) == 5 && fflush(stream) == 0 && write(fileno(stream), "67", 2) == 2);
  CHECK(fclose(stream) == 0);
  write_to_successor(number, "after_fclose");
  CHECK(close_range(number, number, 0) == 0);
  write_to_successor(number, "after_close_range");
  closefrom(number);
  write_to_successor(number, "after_closefrom");
}

int main(void) {
  forward_arguments();
  follow_descriptors();
}
