#include "preload/sys/warning.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "preload/sys/syscall.h"
#include "preload/sys/trusted_path.h"

namespace layertrace::sys {
namespace {

iovec part(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

std::pair<std::uint64_t, std::uint64_t> identify_standard_error() {
  struct stat status {};
  call(SYS_fstat, STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

constinit std::pair<std::uint64_t, std::uint64_t> first_standard_error{};

void take_pending(int signal) {
  const std::uint64_t set = 1ULL << (signal - 1);
  const timespec no_wait{};
  call(SYS_rt_sigtimedwait, &set, nullptr, &no_wait, sizeof set);
}

}  // namespace

void remember_standard_error() { first_standard_error = identify_standard_error(); }

void warn(const SignalsBlocked& /*proof*/, std::string_view what, std::string_view path, int error,
          std::string_view advice) {
  if (identify_standard_error() != first_standard_error) return;
  // Unlike strerror, this never allocates.
  const char* description =
      error == kPlantedLink ? "Another user's symbolic link is on its path" : strerrordesc_np(error);
  const std::array parts{
      part("layertrace: "), part(what),   part(" "),
      part(path),           part(": "),   part(description == nullptr ? "unknown error" : description),
      part(". "),           part(advice), part("\n")};
  const long result = call(SYS_writev, STDERR_FILENO, parts.data(), parts.size());
  if (result == -EPIPE) take_pending(SIGPIPE);
  if (result == -EFBIG) take_pending(SIGXFSZ);
}

}  // namespace layertrace::sys
