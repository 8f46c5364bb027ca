#include "preload/record/size_budget.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "preload/sys/syscall.h"
#include "preload/sys/trusted_path.h"

namespace layertrace::record {

void SizeBudget::share(const char* path) {
  const long descriptor = sys::open_by_trusted_path(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return;
  struct stat status {};
  // Another process may have made it, so it is checked for being no planted link to some other file.
  const bool is_ours = sys::call(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                       status.st_nlink == 1 && status.st_uid == sys::call(SYS_geteuid) &&
                       static_cast<std::size_t>(status.st_size) <= sizeof *spent_;
  if (is_ours && sys::call(SYS_fallocate, descriptor, 0, 0, sizeof *spent_) == 0) {
    const long address =
        sys::call(SYS_mmap, nullptr, sizeof *spent_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address >= 0) spent_ = reinterpret_cast<std::uint64_t*>(address);
  }
  sys::call(SYS_close, descriptor);
}

}  // namespace layertrace::record
