#include "preload/sys/syscall.h"

#include <fcntl.h>

namespace layertrace::sys {

std::size_t read_file(const char* path, char* out, std::size_t capacity) {
  const long descriptor = call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  const long size = call(SYS_read, descriptor, out, capacity);
  call(SYS_close, descriptor);
  return size < 0 ? 0 : size;
}

}  // namespace layertrace::sys
