#pragma once

// What the hooks on NVIDIA's libraries share. They are reached only by code that imports the function by name.

#include <optional>

#include "preload/libraries/abi.h"
#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/local_symbol.h"
#include "preload/runtime/recording.h"
#include "schema/library_records.h"

namespace layertrace::libraries {

using schema::Library;

/// One call of a library, in its hook's frame. It holds nothing, so the real function may leave by any route.
class LibraryCall {
 public:
  LibraryCall(Library library, const char* symbol, const void* return_address)
      : library_(library),
        symbol_(symbol),
        return_address_(return_address),
        real_(runtime::find_for_caller(
            symbol, return_address,
            library == Library::kBlas ? runtime::Imports::kUnversioned : runtime::Imports::kVersioned)) {}

  /// Null only in a program that probed for the name, and has no such library.
  void* real() const { return real_; }
  Status status_without_library() const;

  /// Another function of the library that `real` is in, or null. `name` must be a literal.
  template <class Function>
  Function* sibling(const char* name) const {
    return reinterpret_cast<Function*>(runtime::find_for_caller(name, real_));
  }

  /// False if the call is not recorded, as when the library makes it for another that is.
  bool begin();

  /// Says what the call computes. Only after `begin` has returned true.
  template <class Record>
  void add(const Record& record) const {
    if (runtime::Recording recording; recording) recording.append(sys::Clock::now(), record);
  }

  void end(Status status) const;

 private:
  bool is_inside(std::uintptr_t call_at) const;

  Library library_;
  const char* symbol_;
  const void* return_address_;
  void* real_;
  bool began_ = false;
  std::optional<runtime::CallInProgress> in_progress_;
};

}  // namespace layertrace::libraries

/// Hooks a function that returns a Status. The statements that follow may `call.add` its shapes.
#define LIBRARY_HOOK(library, symbol, parameters, arguments, ...)                            \
  LAYERTRACE_EXPORT Status hook_##symbol parameters asm(#symbol);                            \
  Status hook_##symbol parameters {                                                          \
    LibraryCall call(Library::library, #symbol, __builtin_return_address(0));                \
    if (call.real() == nullptr) return call.status_without_library();                        \
    if (call.begin()) {                                                                      \
      __VA_ARGS__;                                                                           \
    }                                                                                        \
    const Status status = reinterpret_cast<decltype(&hook_##symbol)>(call.real()) arguments; \
    call.end(status);                                                                        \
    return status;                                                                           \
  }

/// Hooks a function that is no library call of its own. In the body, `real` is the library's function, or null.
#define LOCAL_HOOK(Result, symbol, parameters, ...)                                                                 \
  LAYERTRACE_EXPORT Result hook_##symbol parameters asm(#symbol);                                                   \
  Result hook_##symbol parameters {                                                                                 \
    auto* const real =                                                                                              \
        reinterpret_cast<decltype(&hook_##symbol)>(runtime::find_for_caller(#symbol, __builtin_return_address(0))); \
    __VA_ARGS__                                                                                                     \
  }
