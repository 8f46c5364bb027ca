#pragma once

#include <atomic>
#include <cstdint>

namespace layertrace::cupti {

/// A thread of the shim's. It starts with CUDA, which has threads of its own, so a program that needs to be
/// single-threaded never meets it. It takes no signals.
class ServiceThread {
 public:
  using Job = void (*)();

  static constexpr std::int64_t kTickNs = 250'000'000;

  /// `tick` is then called every kTickNs.
  void start(const char* name, Job tick);

  /// Has the thread do a job between ticks, and waits for that long at most. The caller may be a signal handler, or
  /// may hold a lock that the job needs. With no thread, does the job itself. Returns whether it was done;
  /// a job that was not begun by then is withdrawn.
  bool run(Job job, std::int64_t patience_ns);

 private:
  /// Returns if the program has no thread left.
  void serve();

  const char* name_ = nullptr;
  Job tick_ = nullptr;
  std::atomic<int> tid_ = 0;
  std::atomic<Job> job_ = nullptr;
  std::atomic<int> changes_ = 0;  // a futex, raised whenever `job_` changes
};

}  // namespace layertrace::cupti
