#pragma once

// System calls that go around libc: they leave errno alone, are not cancellation points, and reach no other hook.

#include <sys/stat.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "preload/sys/processor.h"

namespace layertrace::sys {

template <class T>
long as_argument(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

/// The shim's own reads and writes, which the kernel counts among the process's.
struct OwnIo {
  struct Calls {
    std::atomic<std::int64_t> begun = 0;
    std::atomic<std::int64_t> ended = 0;
    std::atomic<std::int64_t> bytes = 0;  // of those that have ended
  };

  void reset() {
    for (Calls* calls : {&reads, &writes}) calls->begun = calls->ended = calls->bytes = 0;
  }

  Calls reads;
  Calls writes;
};
inline constinit OwnIo own_io;

/// Returns the result, or minus the error number.
template <class... Arguments>
[[gnu::always_inline]] inline long call(long number, Arguments... arguments) {
  const bool reads = number == SYS_read || number == SYS_pread64;
  if (!reads && number != SYS_write && number != SYS_pwrite64 && number != SYS_writev)
    return enter_kernel(number, {as_argument(arguments)...});
  OwnIo::Calls& calls = reads ? own_io.reads : own_io.writes;
  ++calls.begun;
  const long result = enter_kernel(number, {as_argument(arguments)...});
  if (result > 0) calls.bytes += result;
  ++calls.ended;
  return result;
}

inline int process_id() { return static_cast<int>(call(SYS_getpid)); }
inline int thread_id() { return static_cast<int>(call(SYS_gettid)); }

/// Follows links. False on failure.
bool status_of(const char* path, struct stat& status);

/// Reads the start of a small file. Returns the number of bytes, zero on failure.
std::size_t read_file(const char* path, char* out, std::size_t capacity);

}  // namespace layertrace::sys
