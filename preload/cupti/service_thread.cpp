#include "preload/cupti/service_thread.h"

#include <linux/futex.h>
#include <sys/prctl.h>

#include <climits>

#include "preload/runtime/tool_threads.h"
#include "preload/runtime/tool_work.h"

namespace layertrace::cupti {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;

std::int64_t now_ns() { return static_cast<std::int64_t>(sys::Clock::read().monotonic_ns); }

/// Waits for `ready`, which is asked again at each change. Returns false at the deadline.
template <class Ready>
bool wait_until(std::atomic<int>& changes, std::int64_t deadline_ns, Ready ready) {
  for (int seen = changes; !ready(); seen = changes) {
    const std::int64_t left = deadline_ns - now_ns();
    if (left <= 0) return false;
    const timespec timeout{left / kSecondNs, left % kSecondNs};
    sys::call(SYS_futex, &changes, FUTEX_WAIT_PRIVATE, seen, &timeout);
  }
  return true;
}

void announce(std::atomic<int>& changes) {
  ++changes;
  sys::call(SYS_futex, &changes, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace

void ServiceThread::start(const char* name, Job tick) {
  name_ = name;
  tick_ = tick;
  const auto enter = [](void* self) -> void* {
    static_cast<ServiceThread*>(self)->serve();
    runtime::exit_for_program();
  };
  if (runtime::start_tool_thread(enter, this) == 0) tick_ = nullptr;
}

void ServiceThread::serve() {
  sys::call(SYS_prctl, PR_SET_NAME, name_);
  tid_ = sys::thread_id();
  const runtime::ToolWork work;
  for (;;) {
    if (wait_until(changes_, now_ns() + kTickNs, [this] { return job_ != nullptr; })) {
      Job job = job_;
      if (job != nullptr) job();
      job_.compare_exchange_strong(job, nullptr);
      announce(changes_);
    } else if (runtime::program_has_no_thread_left()) {
      return;
    } else {
      tick_();
    }
  }
}

bool ServiceThread::run(Job job, std::int64_t patience_ns) {
  if (tick_ == nullptr || tid_ == sys::thread_id()) {
    job();
    return true;
  }
  const std::int64_t deadline = now_ns() + patience_ns;
  const auto take_turn = [&] {
    Job none = nullptr;
    return job_.compare_exchange_strong(none, job);
  };
  if (!wait_until(changes_, deadline, take_turn)) return false;
  announce(changes_);
  return wait_until(changes_, deadline, [&] { return job_ != job; }) || !job_.compare_exchange_strong(job, nullptr);
}

}  // namespace layertrace::cupti
