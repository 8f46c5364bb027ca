#pragma once

// What the hooks on libaio and liburing share. A request is recorded before the kernel has it, since another thread
// may see it finish, and reuse its memory, before the submitting call returns.

#include <array>
#include <cerrno>
#include <string_view>

#include "preload/hooks/fetch_meter.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/local_symbol.h"
#include "preload/runtime/on_demand.h"

namespace layertrace::hooks {

struct AsyncRequest {
  schema::Word queue;
  schema::Word key;
  schema::AsyncOperation operation;
  int descriptor;  // negative if the request names none
  std::int64_t offset;
  std::uintptr_t buffer;
  std::uint64_t size;  // in bytes, or in parts if the buffer is a vector of them
  bool is_vector;
  schema::Word route;
};

void record_submission(runtime::Recording& recording, schema::Ticks time, const AsyncRequest& request);

/// Call when the submitting call has returned.
void record_batch(const FetchMeter& meter, std::uint64_t accepted);

/// The file name of the module that holds some code.
std::string_view module_name_of(const void* code);

/// Every function that is hooked takes six words or fewer. Another library may use its name for something else, so
/// all are passed on.
using Words = long (*)(long, long, long, long, long, long);
using FirstArguments = std::array<long, 4>;

}  // namespace layertrace::hooks

/// The hook calls `handler(library, arguments, call)`, where `call()` makes the real call.
#define ASYNC_HOOK(symbol, handler)                                                                  \
  EXPORT_ON_DEMAND(symbol);                                                                          \
  LAYERTRACE_EXPORT long hook_##symbol(long a, long b, long c, long d, long e, long f) asm(#symbol); \
  long hook_##symbol(long a, long b, long c, long d, long e, long f) {                               \
    void* real = runtime::find_for_caller(#symbol, __builtin_return_address(0));                     \
    if (real == nullptr) return -ENOSYS;                                                             \
    return handler(module_name_of(real), {a, b, c, d},                                               \
                   [&] { return reinterpret_cast<Words>(real)(a, b, c, d, e, f); });                 \
  }
