// The calls that make, copy and close descriptors.
//
// Optional arguments travel in registers, so the hooks name them and forward them whether or not they were given.

#include <dirent.h>
#include <sys/socket.h>
#include <unistd.h>

#include "preload/hooks/file_call.h"
#include "preload/hooks/open_watch.h"
#include "preload/runtime/hook.h"

namespace layertrace::hooks {
namespace {

template <class Real>
int open_file(const void* caller, int directory, const char* path, int flags, Real real) {
  const OpenCall call(directory, path);
  const int descriptor = real();
  call.finish(flags, descriptor);
  if (descriptor >= 0 && (flags & O_ACCMODE) == O_RDONLY && open_watch != nullptr) open_watch(path, caller);
  return descriptor;
}

template <class Real>
int duplicate(int descriptor, Real real) {
  close_stream_account(descriptor);
  const FileCall call(FileOperation::kDuplicate, Operand(descriptor));
  const int copy = real();
  call.finish(outcome(copy));
  forget_descriptor(copy);
  return copy;
}

template <class Real>
int duplicate_onto(int descriptor, int target, Real real) {
  if (target != descriptor) before_closing(target);
  return duplicate(descriptor, real);
}

template <class Real>
int set_flags(int descriptor, long flags, Real real) {
  const int result = real();
  const runtime::Session* session = runtime::current_session();
  const runtime::OpenFile file = session == nullptr ? runtime::OpenFile{} : session->descriptors.peek(descriptor);
  if (result == 0 && file.has_offsets && file.is_direct != ((flags & O_DIRECT) != 0)) forget_descriptor(descriptor);
  return result;
}

int control(int (*real)(int, int, long), int descriptor, int command, long argument) {
  // bash asks whether a descriptor is open, and if so puts it back after `exec N>file`.
  vacate_descriptor(descriptor);
  if (command == F_SETFL) return set_flags(descriptor, argument, [&] { return real(descriptor, command, argument); });
  if (command != F_DUPFD && command != F_DUPFD_CLOEXEC) return real(descriptor, command, argument);
  return duplicate(descriptor, [&] { return real(descriptor, command, argument); });
}

/// A daemon that then gives up its privileges could not open ours again.
template <class Close>
int close_around_ours(unsigned first, unsigned last, Close close) {
  runtime::Session* session = runtime::current_session();
  if (session == nullptr) return close(first, last);
  session->descriptors.forget(first, last);
  std::array<int, std::tuple_size_v<runtime::Session::OwnFiles>> held{};
  std::ranges::transform(session->own_files(), held.begin(), &sys::PrivateFile::descriptor);
  std::ranges::sort(held);
  for (const int ours : held) {
    const auto number = static_cast<unsigned>(ours);
    if (ours < 0 || number < first || number > last) continue;
    if (number > first && close(first, number - 1) != 0) return -1;
    first = number + 1;
  }
  return first > last ? 0 : close(first, last);
}

int made(int descriptor) {
  forget_descriptor(descriptor);
  return descriptor;
}

int made_pair(int result, const int* descriptors) {
  if (result == 0) std::for_each(descriptors, descriptors + 2, forget_descriptor);
  return result;
}

}  // namespace

#define OPEN(name, directory, flags, parameters, arguments)                                                      \
  HOOK(int, name, parameters) {                                                                                  \
    return open_file(__builtin_return_address(0), directory, path, flags, [&] { return REAL(name) arguments; }); \
  }

OPEN(open, AT_FDCWD, flags, (const char* path, int flags, mode_t mode), (path, flags, mode))
OPEN(open64, AT_FDCWD, flags, (const char* path, int flags, mode_t mode), (path, flags, mode))
OPEN(__open_2, AT_FDCWD, flags, (const char* path, int flags), (path, flags))
OPEN(__open64_2, AT_FDCWD, flags, (const char* path, int flags), (path, flags))
OPEN(openat, at, flags, (int at, const char* path, int flags, mode_t mode), (at, path, flags, mode))
OPEN(openat64, at, flags, (int at, const char* path, int flags, mode_t mode), (at, path, flags, mode))
OPEN(__openat_2, at, flags, (int at, const char* path, int flags), (at, path, flags))
OPEN(__openat64_2, at, flags, (int at, const char* path, int flags), (at, path, flags))
OPEN(creat, AT_FDCWD, O_CREAT | O_WRONLY | O_TRUNC, (const char* path, mode_t mode), (path, mode))
OPEN(creat64, AT_FDCWD, O_CREAT | O_WRONLY | O_TRUNC, (const char* path, mode_t mode), (path, mode))

HOOK(int, close, (int descriptor)) {
  // Daemons close thousands of descriptors that were never open, so an unknown one is not looked up.
  const Operand operand(descriptor, Operand::IfUnknown::kLeave);
  before_closing(descriptor);
  const FileCall call(FileOperation::kClose, operand);
  const int result = REAL(close)(descriptor);
  call.finish(outcome(result));
  return result;
}

HOOK(int, close_range, (unsigned first, unsigned last, int flags)) {
  if ((flags & CLOSE_RANGE_CLOEXEC) != 0 || first > last) return REAL(close_range)(first, last, flags);
  return close_around_ours(first, last, [&](unsigned from, unsigned to) { return REAL(close_range)(from, to, flags); });
}

HOOK(void, closefrom, (int first)) {
  close_around_ours(std::max(first, 0), ~0U, [](unsigned from, unsigned to) {
    if (to == ~0U) {
      REAL(closefrom)(static_cast<int>(from));
    } else if (sys::call(SYS_close_range, from, to, 0) != 0) {
      for (; from <= to; ++from) sys::call(SYS_close, from);
    }
    return 0;
  });
}

HOOK(int, closedir, (DIR * directory)) {
  if (directory != nullptr) forget_descriptor(dirfd(directory));
  return REAL(closedir)(directory);
}

HOOK(int, dup, (int descriptor)) {
  return duplicate(descriptor, [&] { return REAL(dup)(descriptor); });
}

HOOK(int, dup2, (int descriptor, int target)) {
  return duplicate_onto(descriptor, target, [&] { return REAL(dup2)(descriptor, target); });
}

HOOK(int, dup3, (int descriptor, int target, int flags)) {
  return duplicate_onto(descriptor, target, [&] { return REAL(dup3)(descriptor, target, flags); });
}

HOOK(int, fcntl, (int descriptor, int command, long argument)) {
  return control(REAL(fcntl), descriptor, command, argument);
}
HOOK(int, fcntl64, (int descriptor, int command, long argument)) {
  return control(REAL(fcntl64), descriptor, command, argument);
}

// Programs list their descriptors by asking this of every number.
#define STATUS(name)                                \
  HOOK(int, name, (int descriptor, void* status)) { \
    vacate_descriptor(descriptor);                  \
    return REAL(name)(descriptor, status);          \
  }

STATUS(fstat)
STATUS(fstat64)

// What fstat is in a program built for a glibc before 2.33.
#define OLD_STATUS(name)                                        \
  HOOK(int, name, (int layout, int descriptor, void* status)) { \
    vacate_descriptor(descriptor);                              \
    return REAL(name)(layout, descriptor, status);              \
  }

OLD_STATUS(__fxstat)
OLD_STATUS(__fxstat64)

// These are not recorded. Go and some Rust libraries close descriptors by system calls of their own, and without these
// hooks a socket's bytes would go to the file that last had its number.
HOOK(int, socket, (int domain, int type, int protocol)) { return made(REAL(socket)(domain, type, protocol)); }
HOOK(int, accept, (int listener, sockaddr* peer, socklen_t* size)) { return made(REAL(accept)(listener, peer, size)); }
HOOK(int, accept4, (int listener, sockaddr* peer, socklen_t* size, int flags)) {
  return made(REAL(accept4)(listener, peer, size, flags));
}
HOOK(int, eventfd, (unsigned value, int flags)) { return made(REAL(eventfd)(value, flags)); }
HOOK(int, memfd_create, (const char* name, unsigned flags)) { return made(REAL(memfd_create)(name, flags)); }
HOOK(int, pipe, (int* ends)) { return made_pair(REAL(pipe)(ends), ends); }
HOOK(int, pipe2, (int* ends, int flags)) { return made_pair(REAL(pipe2)(ends, flags), ends); }
HOOK(int, socketpair, (int domain, int type, int protocol, int* ends)) {
  return made_pair(REAL(socketpair)(domain, type, protocol, ends), ends);
}

}  // namespace layertrace::hooks
