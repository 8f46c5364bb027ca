// stdio reaches the kernel by calls that no preload can see, so it is recorded at its own level: the bytes are those
// that the program took or gave, which may only have touched a buffer.

#include <sys/types.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "preload/hooks/file_call.h"
#include "preload/hooks/stand_in.h"
#include "preload/hooks/stream_account.h"
#include "preload/runtime/hook.h"

namespace layertrace::hooks {
namespace {

using std::size_t;

int flags_of(std::string_view mode) {
  int flags = mode.starts_with('r') ? O_RDONLY : O_WRONLY | O_CREAT | (mode.starts_with('a') ? O_APPEND : O_TRUNC);
  if (sys::before(mode, mode.find(',')).find('+') != std::string_view::npos) flags = (flags & ~O_ACCMODE) | O_RDWR;
  return flags;
}

template <class Real>
FILE* open_stream(const char* path, const char* mode, Real real) {
  const OpenCall call(AT_FDCWD, path);
  FILE* stream = real();
  if (const auto give = stand_in.load(); stream == nullptr && errno == ENOTDIR && give != nullptr) {
    if (FILE* given = give(path)) return given;
  }
  const int flags = flags_of(mode);
  call.finish(flags, descriptor_of(stream));
  if (stream != nullptr && (flags & O_APPEND) == 0) open_stream_account(stream);
  return stream;
}

template <class Real>
int close_stream(FILE* stream, Real real) {
  const int descriptor = descriptor_of(stream);
  if (descriptor < 0) return real();
  settle_stream_account(stream);
  const Operand operand(descriptor, Operand::IfUnknown::kLeave);
  forget_descriptor(descriptor);
  const FileCall call(FileOperation::kClose, operand);
  const int result = real();
  call.finish(outcome(result));
  return result;
}

/// `bytes_of` turns the real function's result into the number of bytes moved.
template <class Real, class Bytes>
auto transfer(FileOperation operation, FILE* stream, size_t request, Real real, Bytes bytes_of) {
  const int descriptor = descriptor_of(stream);
  if (descriptor < 0) return real();
  const FileCall call(operation, Operand(descriptor), request);
  const auto result = real();
  const auto bytes = static_cast<std::int64_t>(bytes_of(result));
  call.finish(bytes == 0 && ferror_unlocked(stream) != 0 ? -errno : bytes, request, [&] {
    const std::int64_t position = credit_stream_account(stream, bytes) ? position_of(stream) : schema::kUnknown;
    return position >= bytes ? position - bytes : schema::kUnknown;
  });
  return result;
}

template <class Real>
int flush(FILE* stream, Real real) {
  const int descriptor = descriptor_of(stream);
  if (descriptor < 0) return real();
  const FileCall call(FileOperation::kFlush, Operand(descriptor));
  const int result = real();
  call.finish(outcome(result));
  return result;
}

/// Keeps a seek out of the stream's account. It may fill the buffer, and so fetch.
class Repositioning {
 public:
  explicit Repositioning(FILE* stream) : stream_(stream) { settle_stream_account(stream); }
  ~Repositioning() {
    const schema::Ticks exit = sys::Clock::now();
    restart_stream_account(stream_);
    if (!operand_.has_offsets()) return;
    if (runtime::Recording recording(runtime::Recording::IfRefused::kIgnore); recording)
      meter_.record(recording, exit, operand_.id(recording));
  }
  Repositioning(const Repositioning&) = delete;
  Repositioning& operator=(const Repositioning&) = delete;

 private:
  FILE* stream_;
  Operand operand_{descriptor_of(stream_), Operand::IfUnknown::kLeave};
  FetchMeter meter_{operand_.has_offsets()};
};

ssize_t counted(ssize_t result) { return std::max<ssize_t>(result, 0); }
size_t length_of(const char* line) { return line == nullptr ? 0 : std::strlen(line); }

}  // namespace

#define OPEN(name)                                                          \
  HOOK(FILE*, name, (const char* path, const char* mode)) {                 \
    return open_stream(path, mode, [&] { return REAL(name)(path, mode); }); \
  }
#define REOPEN(name)                                                                \
  HOOK(FILE*, name, (const char* path, const char* mode, FILE* stream)) {           \
    settle_stream_account(stream);                                                  \
    forget_descriptor(descriptor_of(stream));                                       \
    return open_stream(path, mode, [&] { return REAL(name)(path, mode, stream); }); \
  }
#define ON_STREAM(name, action)                                \
  HOOK(int, name, (FILE * stream)) {                           \
    return action(stream, [&] { return REAL(name)(stream); }); \
  }
#define SEEK(Result, name, parameters, arguments) \
  HOOK(Result, name, parameters) {                \
    const Repositioning repositioning(stream);    \
    return REAL(name) arguments;                  \
  }

OPEN(fopen)
OPEN(fopen64)
REOPEN(freopen)
REOPEN(freopen64)
ON_STREAM(fclose, close_stream)
ON_STREAM(pclose, close_stream)
ON_STREAM(fflush, flush)
ON_STREAM(fflush_unlocked, flush)
SEEK(int, fseek, (FILE * stream, long offset, int whence), (stream, offset, whence))
SEEK(int, fseeko, (FILE * stream, off_t offset, int whence), (stream, offset, whence))
SEEK(int, fseeko64, (FILE * stream, off_t offset, int whence), (stream, offset, whence))
SEEK(int, fsetpos, (FILE * stream, const void* position), (stream, position))
SEEK(int, fsetpos64, (FILE * stream, const void* position), (stream, position))
SEEK(void, rewind, (FILE * stream), (stream))

#define TRANSFER(Result, name, operation, stream, request, bytes, parameters, arguments) \
  HOOK(Result, name, parameters) {                                                       \
    return transfer(                                                                     \
        FileOperation::operation, stream, request, [&] { return REAL(name) arguments; }, \
        [&](Result result) { return bytes; });                                           \
  }
#define ITEMS(name, operation)                                       \
  TRANSFER(size_t, name, operation, file, size* count, size* result, \
           (void* data, size_t size, size_t count, FILE* file), (data, size, count, file))
#define CHECKED_ITEMS(name)                                            \
  TRANSFER(size_t, name, kStreamRead, file, size* count, size* result, \
           (void* data, size_t room, size_t size, size_t count, FILE* file), (data, room, size, count, file))
#define LINE(name)                                                                                      \
  TRANSFER(char*, name, kStreamRead, file, size, length_of(result), (char* line, int size, FILE* file), \
           (line, size, file))
#define CHECKED_LINE(name)                                                                                           \
  TRANSFER(char*, name, kStreamRead, file, size, length_of(result), (char* line, size_t room, int size, FILE* file), \
           (line, room, size, file))
#define DELIMITED(name)                                                                                            \
  TRANSFER(ssize_t, name, kStreamRead, file, 0, counted(result), (char** line, size_t* room, int end, FILE* file), \
           (line, room, end, file))
#define PUT_TEXT(name)                                                                                         \
  TRANSFER(int, name, kStreamWrite, file, 0, result < 0 ? 0 : length_of(text), (const char* text, FILE* file), \
           (text, file))
#define PRINT(name, stream, parameters, arguments) \
  TRANSFER(int, name, kStreamWrite, stream, 0, counted(result), parameters, arguments)

ITEMS(fread, kStreamRead)
ITEMS(fread_unlocked, kStreamRead)
CHECKED_ITEMS(__fread_chk)
CHECKED_ITEMS(__fread_unlocked_chk)
LINE(fgets)
LINE(fgets_unlocked)
CHECKED_LINE(__fgets_chk)
CHECKED_LINE(__fgets_unlocked_chk)
DELIMITED(getdelim)
DELIMITED(__getdelim)
TRANSFER(ssize_t, getline, kStreamRead, file, 0, counted(result), (char** line, size_t* room, FILE* file),
         (line, room, file))

HOOK(size_t, fwrite, (void* data, size_t size, size_t count, FILE* file)) {
  const auto is_ours = file == stderr && size == 1 ? is_about_adapter.load() : nullptr;
  if (is_ours != nullptr && is_ours({static_cast<const char*>(data), count})) return count;
  return transfer(
      FileOperation::kStreamWrite, file, size * count, [&] { return REAL(fwrite)(data, size, count, file); },
      [&](size_t result) { return size * result; });
}
ITEMS(fwrite_unlocked, kStreamWrite)
PUT_TEXT(fputs)
PUT_TEXT(fputs_unlocked)
TRANSFER(int, puts, kStreamWrite, stdout, 0, result < 0 ? 0 : length_of(text) + 1, (const char* text), (text))
PRINT(vfprintf, file, (FILE * file, const char* format, va_list values), (file, format, values))
PRINT(vprintf, stdout, (const char* format, va_list values), (format, values))
PRINT(__vfprintf_chk, file, (FILE * file, int check, const char* format, va_list values), (file, check, format, values))
PRINT(__vprintf_chk, stdout, (int check, const char* format, va_list values), (check, format, values))

PRINT_VARIADIC(fprintf, vfprintf, (FILE * file, const char* format, ...), file, format)
PRINT_VARIADIC(printf, vprintf, (const char* format, ...), format)
PRINT_VARIADIC(__fprintf_chk, __vfprintf_chk, (FILE * file, int check, const char* format, ...), file, check, format)
PRINT_VARIADIC(__printf_chk, __vprintf_chk, (int check, const char* format, ...), check, format)

}  // namespace layertrace::hooks
