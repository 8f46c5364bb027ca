// cuFile's reads and writes, recorded as those of any file.

#include <sys/types.h>

#include "preload/hooks/file_call.h"
#include "preload/hooks/inner_transfers.h"
#include "preload/libraries/handle_table.h"
#include "preload/libraries/library_call.h"

namespace layertrace::libraries {
namespace {

using hooks::FileOperation;
using std::size_t;

constexpr cufile::Error kNoLibrary{cufile::kNotInitialized};

constinit HandleTable<int> descriptors;

void note_registered(Handle file, const cufile::Description& description) {
  descriptors.forget(file);
  if (description.type != cufile::kOpaqueDescriptor) return;
  if (int* descriptor = descriptors.find_or_add(file)) *descriptor = description.descriptor;
}

/// `request` is zero if it is not known.
template <class Real, class... Arguments>
ssize_t transfer(FileOperation operation, size_t request, off_t offset, Real* real, Handle file,
                 Arguments... arguments) {
  if (real == nullptr) return -cufile::kNotInitialized;
  const int* descriptor = descriptors.find(file);
  const hooks::FileCall call(operation, hooks::Operand(descriptor != nullptr ? *descriptor : -1), request,
                             schema::kDelegated);
  hooks::InnerTransfers::begin(reinterpret_cast<const void*>(real));
  const ssize_t result = real(file, arguments...);
  hooks::InnerTransfers::end();
  // -1 comes with errno, and any other negative result is minus one of cuFile's own errors.
  call.finish(result == -1 && errno != 0 ? -errno : result, request, [&] { return offset; });
  return result;
}

}  // namespace

// clang-format off
LOCAL_HOOK(cufile::Error, cuFileHandleRegister, (Handle* result, const cufile::Description* description),
           const cufile::Error error = real == nullptr ? kNoLibrary : real(result, description);
           if (error.status == 0) note_registered(*result, *description);
           return error;)

LOCAL_HOOK(void, cuFileHandleDeregister, (Handle file),
           descriptors.forget(file);
           if (real != nullptr) real(file);)

#define CONTIGUOUS(symbol, operation)                                                               \
  LOCAL_HOOK(ssize_t, symbol, (Handle file, Data buffer, size_t size, off_t at, off_t buffer_at),   \
             return transfer(FileOperation::operation, size, at, real, file, buffer, size, at, buffer_at);)

#define SCATTERED(symbol, operation)                                                                \
  LOCAL_HOOK(ssize_t, symbol, (Handle file, Data parts, size_t count, off_t at, unsigned flags),    \
             return transfer(FileOperation::operation, 0, at, real, file, parts, count, at, flags);)

// These return before their bytes have moved, so they are recorded as calls alone, and the report says what is missing.
#define DEFERRED(symbol, parameters, arguments)                                            \
  LAYERTRACE_EXPORT cufile::Error hook_##symbol parameters asm(#symbol);                   \
  cufile::Error hook_##symbol parameters {                                                 \
    LibraryCall call(Library::kCufile, #symbol, __builtin_return_address(0));              \
    if (call.real() == nullptr) return kNoLibrary;                                         \
    call.begin();                                                                          \
    const auto error = reinterpret_cast<decltype(&hook_##symbol)>(call.real()) arguments;  \
    call.end(error.status);                                                                \
    return error;                                                                          \
  }

#define ON_STREAM(symbol)                                                                                    \
  DEFERRED(symbol, (Handle file, Data buffer, Data size, Data at, Data buffer_at, Data moved, Handle stream), \
           (file, buffer, size, at, buffer_at, moved, stream))
// clang-format on

CONTIGUOUS(cuFileRead, kRead)
CONTIGUOUS(cuFileWrite, kWrite)
SCATTERED(cuFileReadv, kRead)
SCATTERED(cuFileWritev, kWrite)
ON_STREAM(cuFileReadAsync)
ON_STREAM(cuFileWriteAsync)
DEFERRED(cuFileBatchIOSubmit, (Handle batch, unsigned count, Data requests, unsigned flags),
         (batch, count, requests, flags))

}  // namespace layertrace::libraries
