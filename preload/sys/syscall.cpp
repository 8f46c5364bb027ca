#include "preload/sys/syscall.h"

#include <fcntl.h>

namespace layertrace::sys {

bool status_of(const char* path, struct stat& status) { return call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0; }

std::size_t read_file(const char* path, char* out, std::size_t capacity) {
  // A named pipe that someone has put in its place must not make us wait.
  const long descriptor = call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return 0;
  const long size = call(SYS_read, descriptor, out, capacity);
  call(SYS_close, descriptor);
  return size < 0 ? 0 : size;
}

}  // namespace layertrace::sys
