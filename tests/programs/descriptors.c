// Each way of moving bytes through a descriptor, on a file of its own in the working directory.
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

static char bytes[4096];
// Hidden from the compiler, so that a fortified build calls the checking forms.
static volatile int read_only = O_RDONLY;
static volatile size_t hundred = 100;

static void write_and_read(void) {
  const struct iovec parts[] = {{bytes, 30}, {bytes, 70}};
  int file = creat("plain", 0600);
  printf("first descriptor %d\n", file);
  CHECK(write(file, bytes, 100) == 100 && writev(file, parts, 2) == 100);
  CHECK(pwrite(file, bytes, 100, 200) == 100 && pwritev(file, parts, 2, 300) == 100);
  CHECK(pwritev2(file, parts, 2, 900, 0) == 100);
  CHECK(fsync(file) == 0 && fdatasync(file) == 0 && close(file) == 0);

  file = openat(AT_FDCWD, "plain", read_only);
  CHECK(read(file, bytes, hundred) == 100 && readv(file, parts, 2) == 100 && preadv2(file, parts, 2, -1, 0) == 100);
  CHECK(pread(file, bytes, hundred, 300) == 100 && preadv(file, parts, 2, 950) == 50);
  CHECK(write(file, bytes, 1) == -1 && errno == EBADF);
  CHECK(mmap(NULL, 1000, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED && close(file) == 0);
}

static void copy(void) {
  const int source = open("source", O_RDWR | O_CREAT, 0600);
  const int target = open("target", O_WRONLY | O_CREAT, 0600);
  off_t offset = 0;
  CHECK(ftruncate(source, 3000) == 0 && sendfile(target, source, &offset, 1000) == 1000);
  CHECK(copy_file_range(source, &offset, target, NULL, 5000, 0) == 2000);
}

static void duplicate(void) {
  const int file = open("duplicated", O_WRONLY | O_CREAT, 0600);
  const int other = open("replaced", O_WRONLY | O_CREAT, 0600);
  CHECK(write(other, bytes, 1) == 1 && dup2(file, other) == other && write(other, bytes, 10) == 10);
  CHECK(write(dup(file), bytes, 10) == 10 && write(fcntl(file, F_DUPFD, 100), bytes, 10) == 10);
  CHECK(write(dup3(file, 200, O_CLOEXEC), bytes, 10) == 10);
}

static void reuse_a_number_closed_unseen(void) {
  const int file = open("closed_unseen", O_WRONLY | O_CREAT, 0600);
  int ends[2];
  CHECK(syscall(SYS_close, file) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == file);
  CHECK(write(ends[0], bytes, 77) == 77);
}

static void fail(void) {
  CHECK(open("missing", read_only) == -1 && errno == ENOENT);
  CHECK(open(use((void*)8), read_only) == -1 && errno == EFAULT);
  CHECK(readv(0, use((void*)8), 1) == -1);
  struct stat status;
  umask(0);
  const int unnamed = open(".", O_TMPFILE | O_RDWR, 0640);
  CHECK(unnamed == -1 || (fstat(unnamed, &status) == 0 && (status.st_mode & 0777) == 0640));
}

int main(void) {
  write_and_read();
  copy();
  duplicate();
  reuse_a_number_closed_unseen();
  fail();
}
