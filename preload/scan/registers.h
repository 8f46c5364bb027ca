#pragma once

// What the scan must know of a thread that differs by processor. x86_64.cpp and aarch64.cpp have the functions.

#include <sys/user.h>

#include <optional>
#include <span>

#include "preload/scan/list.h"
#include "preload/stack/cursor.h"

#if defined(__aarch64__)
#include "preload/scan/aarch64.h"
#else
#include "preload/scan/x86_64.h"
#endif

namespace layertrace::scan {

/// A handler for on_exit that makes an ExitFrame and gives it to layertrace_scan. All that the shim then puts on the
/// stack lies below it, and is no root.
void enter_at_exit(int status, void* argument) asm("layertrace_scan_at_exit");

/// Those of a thread that the scanning process traces.
class Registers {
 public:
  using Words = std::span<const std::uintptr_t>;

  /// Call just before stopping the thread.
  void prepare(int pid, int tid);

  /// False on failure.
  bool read(int tid);

  /// Most calls are restarted after a stop, but epoll_wait, sigtimedwait and those with a socket's timeout would fail.
  void restart_interrupted_call(int tid, int pending_signal) const;

  bool is_in_system_call() const;
  stack::Cursor cursor() const;

  /// What pthread_self gives the thread.
  std::uintptr_t descriptor() const;

  Words words() const { return {reinterpret_cast<const std::uintptr_t*>(&general_), sizeof general_ / sizeof(void*)}; }

  /// Reads those that may hold something into `room`. None on failure.
  static std::optional<Words> read_vectors(int tid, bool is_in_libc_call, std::span<std::uintptr_t> room);

 private:
  user_regs_struct general_;
  [[no_unique_address]] OtherState other_;
};

/// Whether glibc's descriptor of a thread seems to lie at an address. Memory can be read from there up to `end`.
bool is_descriptor(std::uintptr_t address, std::uintptr_t end);

/// The thread-locals that lie above a descriptor, in the block of its stack.
Range locals_above(std::uintptr_t descriptor, std::uintptr_t block_end);

}  // namespace layertrace::scan
