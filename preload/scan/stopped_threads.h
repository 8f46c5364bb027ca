#pragma once

#include <array>
#include <span>

#include "preload/scan/registers.h"

namespace layertrace::scan {

/// Holds the program's other threads still, as a debugger does, from the scanning process. They get no signal.
class StoppedThreads {
 public:
  struct Thread {
    /// Whether it is inside one of libc's system calls. Its red zone and most vector registers then hold nothing.
    bool is_in_libc_call() const;

    int tid;
    int signal;  // that it was about to take
    Registers registers;
  };

  /// Stops every thread but the exiting one, or gives up.
  void stop(int pid, int exiting_tid);

  /// The scanning process's death does the same, but drops a signal that a thread was about to take.
  void resume() const;

  const List<Thread>& all() const { return threads_; }

  bool has_first_ended() const {
    return exiting_tid_ != pid_ && std::ranges::find(threads_, pid_, &Thread::tid) == threads_.end();
  }

  /// Valid until the next call.
  std::span<const std::uintptr_t> vector_registers(const Thread& thread);

 private:
  bool stop_new_threads();
  bool stop_thread(int tid);
  bool await(Thread& thread) const;
  bool has_ended(int tid) const;

  int pid_ = 0;
  int exiting_tid_ = 0;
  List<Thread> threads_;
  std::array<std::uintptr_t, 2048> buffer_;
};

}  // namespace layertrace::scan
