#include "analyzer/import/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

#include "analyzer/model/environment.h"
#include "analyzer/model/error.h"

namespace layertrace::imports {
namespace {

/// /tmp is often held in memory, which is what a scratch file is meant to spare.
std::string scratch_directory() {
  if (std::string chosen = variable("TMPDIR"); !chosen.empty()) return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

}  // namespace

ScratchFile::ScratchFile(const std::function<void(const std::string& path)>& while_named)
    : directory_(scratch_directory()) {
  std::string name = directory_ + "/layertrace-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail();
  const std::unique_ptr<const char, int (*)(const char*)> remover(name.c_str(), unlink);
  if (while_named) while_named(name);
}

ScratchFile::~ScratchFile() { close(descriptor_); }

std::uint64_t ScratchFile::append(std::span<const std::byte> bytes) {
  const std::uint64_t offset = size_;
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail();
    bytes = bytes.subspan(count);
    size_ += count;
  }
  return offset;
}

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail();
    out = out.subspan(count);
    offset += count;
  }
}

void ScratchFile::fail() const {
  throw Error("cannot use a temporary file in {}: {}. Set TMPDIR to a directory with room", directory_,
              describe_errno(errno));
}

}  // namespace layertrace::imports
