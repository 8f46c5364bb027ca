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

#pragma weak strerrordesc_np  // glibc 2.32, which retired the table below

namespace layertrace::sys {

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
[[gnu::weak, gnu::visibility("default")]] extern const char* const old_descriptions[] asm("sys_errlist");
[[gnu::weak, gnu::visibility("default")]] extern const int old_description_count asm("sys_nerr");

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

/// Unlike strerror, this never allocates. Null if the number is unknown.
const char* describe(int error) {
  if (error == kPlantedLink) return "Another user's symbolic link is on its path";
  if (&strerrordesc_np != nullptr) return strerrordesc_np(error);
  return error > 0 && error < old_description_count ? old_descriptions[error] : nullptr;
}

}  // namespace

void remember_standard_error() { first_standard_error = identify_standard_error(); }

void warn(const SignalsBlocked& /*proof*/, std::string_view what, std::string_view path, int error,
          std::string_view advice) {
  if (identify_standard_error() != first_standard_error) return;
  const char* description = describe(error);
  const std::array parts{
      part("layertrace: "), part(what),   part(" "),
      part(path),           part(": "),   part(description == nullptr ? "unknown error" : description),
      part(". "),           part(advice), part("\n")};
  const long result = call(SYS_writev, STDERR_FILENO, parts.data(), parts.size());
  if (result == -EPIPE) take_pending(SIGPIPE);
  if (result == -EFBIG) take_pending(SIGXFSZ);
}

}  // namespace layertrace::sys
