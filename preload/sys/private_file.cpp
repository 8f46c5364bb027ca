#include "preload/sys/private_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <cerrno>

#include "preload/sys/trusted_path.h"

namespace layertrace::sys {
namespace {

constexpr int kOpenFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;

// A higher descriptor would enlarge the kernel's table, which every fork copies.
constexpr std::uint64_t kCeiling = 1024;

std::uint64_t soft_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  call(SYS_prlimit64, 0, resource, nullptr, &limit);
  return limit.rlim_cur;
}

/// Moves a descriptor to a free number just under `limit`, or else to any from there up. Returns it, or minus an error.
long move_high(long descriptor, std::uint64_t limit) {
  constexpr long kLowest = 3;
  long number = static_cast<long>(std::min({limit, kCeiling, soft_limit(RLIMIT_NOFILE)})) - 1;
  for (int tries = 0; tries < 16 && number > kLowest && call(SYS_fcntl, number, F_GETFD) >= 0; ++tries) --number;
  const long moved = call(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, std::max(number, kLowest));
  call(SYS_close, descriptor);
  return moved;
}

}  // namespace

int PrivateFile::create() {
  const long descriptor = open_by_trusted_path(path_.view(), kOpenFlags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return static_cast<int>(-descriptor);
  keep(descriptor);
  return 0;
}

void PrivateFile::open_to_read() {
  constexpr std::uint64_t kFewestDescriptors = 256;
  if (soft_limit(RLIMIT_NOFILE) < kFewestDescriptors) return;
  const long descriptor = call(SYS_openat, AT_FDCWD, path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor >= 0) keep(descriptor);
}

void PrivateFile::keep(long descriptor) {
  struct stat status {};
  call(SYS_fstat, descriptor, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  descriptor_ = static_cast<int>(std::max(move_high(descriptor, kCeiling), -1L));
}

std::size_t PrivateFile::read_start(const SignalsBlocked& proof, std::span<char> out) {
  const Lock lock(mutex_, proof);
  if (descriptor_ < 0 || !is_ours(descriptor_)) return 0;
  return std::max(call(SYS_pread64, descriptor_.load(), out.data(), out.size(), 0), 0L);
}

int PrivateFile::write(const SignalsBlocked& proof, std::uint64_t offset, std::span<const std::byte> bytes) {
  const Lock lock(mutex_, proof);
  if (const int error = ready_for(offset + bytes.size()); error != 0) return error;
  while (!bytes.empty()) {
    const long written = call(SYS_pwrite64, descriptor_.load(), bytes.data(), bytes.size(), offset);
    if (written <= 0) return written == 0 ? ENOSPC : static_cast<int>(-written);
    bytes = bytes.subspan(written);
    offset += written;
  }
  return 0;
}

bool PrivateFile::reserve(const SignalsBlocked& proof, std::uint64_t offset, std::size_t bytes) {
  const Lock lock(mutex_, proof);
  return ready_for(offset + bytes) == 0 && call(SYS_fallocate, descriptor_.load(), 0, offset, bytes) == 0;
}

bool PrivateFile::has_no_size_limit() { return soft_limit(RLIMIT_FSIZE) == RLIM_INFINITY; }

void* PrivateFile::map(const SignalsBlocked& proof, std::uint64_t offset, std::size_t bytes) {
  const Lock lock(mutex_, proof);
  if (ready_for(offset) != 0) return nullptr;
  const long address = call(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_.load(), offset);
  if (address < 0) return nullptr;
  call(SYS_madvise, address, bytes, MADV_RANDOM);  // read-ahead would zero pages that a short run never uses
  return reinterpret_cast<void*>(address);
}

bool PrivateFile::can_map_safely() const {
  struct statfs status {};
  if (call(SYS_fstatfs, descriptor_.load(), &status) != 0) return false;
  constexpr std::array<long, 5> kSafe{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC};
  return std::ranges::find(kSafe, status.f_type) != kSafe.end();
}

void PrivateFile::abandon() {
  const int descriptor = descriptor_.exchange(-1);
  if (is_ours(descriptor)) call(SYS_close, descriptor);
}

void PrivateFile::remove() const { call(SYS_unlinkat, AT_FDCWD, path_.c_str(), 0); }

bool PrivateFile::is_ours(long descriptor) const {
  struct stat status {};
  return call(SYS_fstat, descriptor, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

int PrivateFile::ready_for(std::uint64_t end) {
  if (end > soft_limit(RLIMIT_FSIZE)) return EFBIG;  // the write would raise SIGXFSZ
  if (is_ours(descriptor_)) return 0;
  descriptor_ = -1;
  long descriptor = call(SYS_openat, AT_FDCWD, path_.c_str(), kOpenFlags);
  if (descriptor >= 0) descriptor = move_high(descriptor, kCeiling);
  if (descriptor < 0) return static_cast<int>(-descriptor);
  if (!is_ours(descriptor)) {
    call(SYS_close, descriptor);
    return ESTALE;
  }
  descriptor_ = static_cast<int>(descriptor);
  return 0;
}

void PrivateFile::move_below(unsigned limit) {
  const SignalsBlocked blocked;
  const Lock lock(mutex_, blocked);
  // Below a low limit it would take a number that the program expects to get.
  constexpr unsigned kLowestLimit = 512;
  if (limit < kLowestLimit || !is_ours(descriptor_)) return abandon();
  descriptor_ = static_cast<int>(std::max(move_high(descriptor_, limit), -1L));
}

}  // namespace layertrace::sys
