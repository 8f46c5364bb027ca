#include "analyzer/model/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "analyzer/model/error.h"

namespace layertrace {
namespace {

/// A capture may name any path, and merely opening a device can rewind a tape or arm a watchdog.
int open_regular(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw Error("cannot read {}: it is not a regular file", path.string());
  // In case it has just been replaced by a named pipe or a terminal.
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : path_(path), descriptor_(open_regular(path)) {
  if (descriptor_ < 0) throw Error("cannot read {}: {}", path.string(), describe_errno(errno));
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error("cannot read {}: it is not a regular file", path.string());
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

bool InputFile::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    out = out.subspan(count);
    offset += count;
  }
  return true;
}

}  // namespace layertrace
