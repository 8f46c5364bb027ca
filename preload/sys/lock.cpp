#include "preload/sys/lock.h"

#include <linux/futex.h>

#include <csignal>

#include "preload/sys/syscall.h"

namespace layertrace::sys {

SignalsBlocked::SignalsBlocked() {
  // If the stack is about to overflow, let it do so now, while the program's handler can still run.
  probe_stack();
  const std::uint64_t all = ~std::uint64_t{0};
  call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, sizeof all);
}

SignalsBlocked::~SignalsBlocked() { call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, sizeof previous_); }

bool Mutex::try_lock(const SignalsBlocked& /*proof*/) {
  int expected = kFree;
  return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
}

void Mutex::lock(const SignalsBlocked& proof) {
  if (try_lock(proof)) return;
  while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
    call(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kContended, nullptr);
  }
}

void Mutex::unlock() {
  if (state_.exchange(kFree, std::memory_order_release) == kContended) call(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace layertrace::sys
