#pragma once

// HOOK(result, name, (parameters)) { ... } defines and exports a function that takes the place of `name`, and
// REAL(name) is the definition that the program would have reached without us.
//
// The C++ name differs from the symbol's, so a hook is free of libc's declarations and macros: their attributes
// would let the compiler drop null checks, and their noexcept would stop thread cancellation.

#include <link.h>

#include <atomic>
#include <string_view>

namespace layertrace::runtime {

/// The next definition of a symbol. All are looked up together, at the first call of any: a later dlsym could wait
/// on the loader's lock, run inside a signal handler, or clear an error that the program has yet to read.
class alignas(32) NextSymbol {
 public:
  explicit constexpr NextSymbol(const char* name, const char* version = nullptr) : name_(name), version_(version) {}

  void* address() {
    void* known = address_.load(std::memory_order_acquire);
    return known != nullptr ? known : resolve();
  }

  /// Whether there was one at start-up.
  bool exists() {
    if (address_.load(std::memory_order_relaxed) == nullptr) resolve_all();
    return address_.load(std::memory_order_relaxed) != nullptr;
  }

  /// Looks up every symbol, and withdraws the hooks that have nothing to forward to. Only the first call does work.
  static void resolve_all();

  static bool is_listed(std::string_view name);

  /// Has the hook of that name forward to `target` from now on. Returns what it forwarded to, or null if nothing.
  static void* divert(std::string_view name, void* target);

 private:
  void* resolve();
  void* look_up() const;

  const char* name_;
  const char* version_;
  std::atomic<void*> address_ = nullptr;
};

const link_map* c_library();

/// Keeps the program's dlerror from reporting a lookup of ours that failed.
void clear_loader_error();

}  // namespace layertrace::runtime

#define LAYERTRACE_EXPORT extern "C" [[gnu::visibility("default")]]

#define NEXT_SYMBOL(name, ...)                                                                                    \
  [[gnu::section("layertrace_next"), gnu::used]] static constinit ::layertrace::runtime::NextSymbol next_##name { \
    __VA_ARGS__                                                                                                   \
  }

/// For a symbol of which glibc has several versions: before 2.36, dlsym could return the oldest.
#define VERSIONED_HOOK(Result, name, version, parameters)     \
  NEXT_SYMBOL(name, #name, version);                          \
  LAYERTRACE_EXPORT Result hook_##name parameters asm(#name); \
  Result hook_##name parameters

#define HOOK(Result, name, parameters) VERSIONED_HOOK(Result, name, nullptr, parameters)

#define REAL(name) (reinterpret_cast<decltype(&hook_##name)>(next_##name.address()))
