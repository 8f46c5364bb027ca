#pragma once

#include <atomic>
#include <cstdint>

namespace layertrace::sys {

/// Blocks every signal on this thread for its lifetime.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  std::uint64_t previous_ = 0;
};

/// All zeros is unlocked.
class Mutex {
 public:
  void lock(const SignalsBlocked& proof);
  bool try_lock(const SignalsBlocked& proof);
  void unlock();

 private:
  enum State : int { kFree, kHeld, kContended };
  std::atomic<int> state_ = kFree;
};

/// Locks are held only with signals blocked: a handler that ran meanwhile could need the lock, jump away from it, or
/// suspend the thread for a garbage collector.
class Lock {
 public:
  Lock(Mutex& mutex, const SignalsBlocked& proof) : mutex_(mutex) { mutex_.lock(proof); }
  ~Lock() { mutex_.unlock(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  Mutex& mutex_;
};

}  // namespace layertrace::sys
