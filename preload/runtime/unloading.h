#pragma once

// A module's addresses can be reused once it is unloaded, so whatever is cached by address must be told.

#include <atomic>
#include <cstdint>

namespace layertrace::runtime {

/// Changes whenever a module may have been unloaded.
extern constinit std::atomic<std::uint64_t> unload_epoch;

void after_dlclose();

/// The loader frees a module's records after unmapping it and before it lets another be loaded, so its calls of
/// `free` reveal every unload in time, those that libc makes for itself included.
class LoaderWatch {
 public:
  static void start();

  static bool is_caller(const void* return_address) {
    return reinterpret_cast<std::uintptr_t>(return_address) - begin < size;
  }

  static void on_free(const void* return_address) {
    if (is_caller(return_address)) [[unlikely]] {
      check();
    }
  }

  /// It also allocates after mapping the last module of a dlopen, and before it binds any of them.
  static void on_malloc(const void* return_address) {
    if (is_caller(return_address)) [[unlikely]] {
      check_additions();
    }
  }

 private:
  static void check_additions();
  static void check();

  static inline std::uintptr_t begin = 0;
  static inline std::uintptr_t size = 0;
};

}  // namespace layertrace::runtime
