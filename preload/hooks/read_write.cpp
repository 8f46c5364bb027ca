// The calls that move bytes through descriptors.

#include <sys/types.h>
#include <sys/uio.h>

#include <span>

#include "preload/hooks/file_call.h"
#include "preload/hooks/inner_transfers.h"
#include "preload/runtime/hook.h"

namespace layertrace::hooks {
namespace {

using std::size_t;

/// The offset of a call that uses the descriptor's own position, as preadv2 spells it.
constexpr off_t kAtPosition = -1;

/// The bytes that a call asks for. A vector is read only once the kernel has accepted it.
struct Request {
  size_t bytes(ssize_t result) const {
    size_t total = size;
    for (const iovec& part : std::span(vector, result < 0 ? 0 : count)) total += part.iov_len;
    return total;
  }

  size_t size = 0;
  const iovec* vector = nullptr;
  int count = 0;
};

Request sized(size_t size) { return {size}; }
Request gathered(const iovec* vector, int count) { return {0, vector, count}; }

template <class Real>
ssize_t transfer(FileOperation operation, int descriptor, Request request, off_t offset, Real real) {
  if (offset == kAtPosition) close_stream_account(descriptor);
  const FileCall call(operation, Operand(descriptor), request.size);
  const ssize_t result = real();
  call.finish(outcome(result), request.bytes(result),
              [&] { return offset == kAtPosition ? call.operand().offset_before(result) : offset; });
  return result;
}

/// `offset` is null for the descriptor's own position. Either has been advanced by the time it is read.
struct CopyEnd {
  CopyEnd(int descriptor, const off_t* explicit_offset) : operand(descriptor), offset(explicit_offset) {
    if (offset == nullptr) close_stream_account(descriptor);
  }

  std::int64_t offset_before(ssize_t result) const {
    if (offset == nullptr) return operand.offset_before(result);
    return result > 0 ? *offset - result : schema::kUnknown;
  }

  Operand operand;
  const off_t* offset;
};

template <class Real>
ssize_t copy(CopyEnd source, CopyEnd target, size_t request, Real real) {
  const FetchMeter meter(source.operand.has_offsets());
  const CallInProgress in_progress(CallClass::kCopy, request, source.operand.id_at_entry(), meter.entry());
  const ssize_t result = real();
  const schema::Ticks exit = sys::Clock::now();
  if (runtime::Recording recording; recording) {
    recording.append(
        exit, schema::FileCopy{source.operand.id(recording), source.offset_before(result), target.operand.id(recording),
                               target.offset_before(result), request, outcome(result), exit - meter.entry()});
    meter.record(recording, exit, source.operand.id(recording));
  }
  return result;
}

template <class Real>
int sync(int descriptor, Real real) {
  const FileCall call(FileOperation::kSync, Operand(descriptor));
  const int result = real();
  call.finish(outcome(result));
  return result;
}

/// Asking for read-ahead is not recorded as a call, but what it fetches is.
template <class Real>
auto advise(int descriptor, int advice, Real real) {
  if (advice != POSIX_FADV_WILLNEED && advice != POSIX_FADV_DONTNEED) return real();
  const Operand operand(descriptor);
  const FetchMeter meter(operand.has_offsets());
  const auto result = real();
  const schema::Ticks exit = sys::Clock::now();
  if (runtime::Recording recording(runtime::Recording::IfRefused::kIgnore); recording) {
    meter.record(recording, exit, operand.id(recording));
    if (advice == POSIX_FADV_DONTNEED)
      recording.session().mapped_files.note_evictions(operand.id(recording), descriptor);
  }
  return result;
}

}  // namespace

#define TRANSFER(name, operation, request, offset, parameters, arguments)                                           \
  HOOK(ssize_t, name, parameters) {                                                                                 \
    if (offset != kAtPosition && InnerTransfers::include(__builtin_return_address(0))) return REAL(name) arguments; \
    return transfer(FileOperation::operation, fd, request, offset, [&] { return REAL(name) arguments; });           \
  }

#define PLAIN(name, operation) \
  TRANSFER(name, operation, sized(size), kAtPosition, (int fd, void* data, size_t size), (fd, data, size))
#define PLAIN_AT(name, operation) \
  TRANSFER(name, operation, sized(size), at, (int fd, void* data, size_t size, off_t at), (fd, data, size, at))
#define CHECKED_AT(name)                                                                           \
  TRANSFER(name, kRead, sized(size), at, (int fd, void* data, size_t size, off_t at, size_t room), \
           (fd, data, size, at, room))
#define VECTOR(name, operation)                                                                           \
  TRANSFER(name, operation, gathered(parts, count), kAtPosition, (int fd, const iovec* parts, int count), \
           (fd, parts, count))
#define VECTOR_AT(name, operation)                                                                         \
  TRANSFER(name, operation, gathered(parts, count), at, (int fd, const iovec* parts, int count, off_t at), \
           (fd, parts, count, at))
#define VECTOR_WITH_FLAGS(name, operation)                                                                            \
  TRANSFER(name, operation, gathered(parts, count), at, (int fd, const iovec* parts, int count, off_t at, int flags), \
           (fd, parts, count, at, flags))

PLAIN(read, kRead)
PLAIN_AT(pread, kRead)
PLAIN_AT(pread64, kRead)
TRANSFER(__read_chk, kRead, sized(size), kAtPosition, (int fd, void* data, size_t size, size_t room),
         (fd, data, size, room))
CHECKED_AT(__pread_chk)
CHECKED_AT(__pread64_chk)
VECTOR(readv, kRead)
VECTOR_AT(preadv, kRead)
VECTOR_AT(preadv64, kRead)
VECTOR_WITH_FLAGS(preadv2, kRead)
VECTOR_WITH_FLAGS(preadv64v2, kRead)

PLAIN(write, kWrite)
PLAIN_AT(pwrite, kWrite)
PLAIN_AT(pwrite64, kWrite)
VECTOR(writev, kWrite)
VECTOR_AT(pwritev, kWrite)
VECTOR_AT(pwritev64, kWrite)
VECTOR_WITH_FLAGS(pwritev2, kWrite)
VECTOR_WITH_FLAGS(pwritev64v2, kWrite)

HOOK(int, vdprintf, (int fd, const char* format, va_list values)) {
  return static_cast<int>(
      transfer(FileOperation::kWrite, fd, {}, kAtPosition, [&] { return REAL(vdprintf)(fd, format, values); }));
}

HOOK(int, __vdprintf_chk, (int fd, int check, const char* format, va_list values)) {
  return static_cast<int>(transfer(FileOperation::kWrite, fd, {}, kAtPosition,
                                   [&] { return REAL(__vdprintf_chk)(fd, check, format, values); }));
}

PRINT_VARIADIC(dprintf, vdprintf, (int fd, const char* format, ...), fd, format)
PRINT_VARIADIC(__dprintf_chk, __vdprintf_chk, (int fd, int check, const char* format, ...), fd, check, format)

#define SEND_FILE(name)                                                                                       \
  HOOK(ssize_t, name, (int target, int source, off_t* at, size_t size)) {                                     \
    return copy({source, at}, {target, nullptr}, size, [&] { return REAL(name)(target, source, at, size); }); \
  }
#define COPY_RANGE(name)                                                                               \
  HOOK(ssize_t, name, (int source, off_t* from, int target, off_t* to, size_t size, unsigned flags)) { \
    return copy({source, from}, {target, to}, size,                                                    \
                [&] { return REAL(name)(source, from, target, to, size, flags); });                    \
  }

SEND_FILE(sendfile)
SEND_FILE(sendfile64)
COPY_RANGE(copy_file_range)
COPY_RANGE(splice)

#define SYNC(name, parameters, arguments)                  \
  HOOK(int, name, parameters) {                            \
    return sync(fd, [&] { return REAL(name) arguments; }); \
  }

SYNC(fsync, (int fd), (fd))
SYNC(fdatasync, (int fd), (fd))
SYNC(syncfs, (int fd), (fd))
SYNC(sync_file_range, (int fd, off_t at, off_t size, unsigned flags), (fd, at, size, flags))

HOOK(void, sync, ()) {
  sync(-1, [] {
    REAL(sync)();
    return 0;
  });
}

#define ADVISE(name)                                                             \
  HOOK(int, name, (int fd, off_t at, off_t size, int advice)) {                  \
    return advise(fd, advice, [&] { return REAL(name)(fd, at, size, advice); }); \
  }

ADVISE(posix_fadvise)
ADVISE(posix_fadvise64)

HOOK(ssize_t, readahead, (int fd, off_t at, size_t size)) {
  return advise(fd, POSIX_FADV_WILLNEED, [&] { return REAL(readahead)(fd, at, size); });
}

// Not recorded: each transfer carries its own offset.
#define SEEK(name)                                                   \
  HOOK(off_t, name, (int fd, off_t offset, int whence)) {            \
    if (offset != 0 || whence != SEEK_CUR) close_stream_account(fd); \
    return REAL(name)(fd, offset, whence);                           \
  }

SEEK(lseek)
SEEK(lseek64)

}  // namespace layertrace::hooks
