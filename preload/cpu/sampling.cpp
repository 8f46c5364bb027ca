#include "preload/cpu/sampling.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <cerrno>

#include "preload/cpu/sample_writer.h"
#include "preload/runtime/ending.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"
#include "preload/runtime/tool_threads.h"
#include "preload/sys/kernel_text.h"

namespace layertrace::cpu {

HOOK(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t* attributes, void* (*work)(void*), void* argument)) {
  // A library's constructor may start its workers before ours runs.
  if (!runtime::InsideAllocator::active()) start_sampling();
  return runtime::create_thread(REAL(pthread_create), thread, attributes, work, argument);
}

namespace {

constexpr std::uint64_t kSecondNs = 1'000'000'000;

std::uint64_t cpu_ns(clockid_t clock) {
  timespec time{};
  sys::call(SYS_clock_gettime, clock, &time);
  return time.tv_sec * kSecondNs + time.tv_nsec;
}

/// That of one process.
struct Sampler {
  bool start_thread();
  void stop_thread();
  void serve();
  void drain(const sys::SignalsBlocked& /*blocked*/) {
    if (is_sampling && pauses == 0) writer.drain(tid);
  }

  runtime::Session* session = nullptr;
  std::atomic<int> tid = 0;
  std::atomic<int> is_stopping = 0;  // a futex
  std::atomic<std::uint64_t> tick_ns = 1'000'000;
  std::atomic<std::uint64_t> not_the_programs_ns = 0;  // CPU time from before sampling, and that of our thread
  std::atomic<pthread_t> thread = 0;

  sys::Mutex mutex;
  bool is_sampling = false;
  int pauses = 0;
  SampleWriter writer;
};

constinit std::atomic<Sampler*> latest = nullptr;
constinit std::atomic<bool> is_known_off = false;

Sampler* own_sampler() {
  Sampler* sampler = latest;
  return sampler != nullptr && sampler->session == runtime::fork_page.session &&
                 sampler->session->pid == sys::process_id()
             ? sampler
             : nullptr;
}

bool Sampler::start_thread() {
  const int saved_errno = errno;
  const runtime::InsideAllocator inside;
  is_stopping = 0;
  const auto enter = [](void* self) -> void* {
    static_cast<Sampler*>(self)->serve();
    return nullptr;
  };
  thread = runtime::start_tool_thread(enter, this);
  errno = saved_errno;
  return thread != 0;
}

void Sampler::stop_thread() {
  const pthread_t stopping = thread.exchange(0);
  if (stopping == 0) return;
  is_stopping = 1;
  sys::call(SYS_futex, &is_stopping, FUTEX_WAKE_PRIVATE, 1);
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  pthread_join(stopping, nullptr);
  pthread_setcancelstate(cancellation, nullptr);
  // The kernel counts it for a little longer. It is its tracer's to reap, if it has one.
  constexpr timespec kPause{0, 100'000};
  for (int tries = 0; tries < 10'000 && sys::call(SYS_tgkill, session->pid, tid.load(), 0) == 0; ++tries)
    sys::call(SYS_nanosleep, &kPause, nullptr);
}

void Sampler::serve() {
  sys::call(SYS_prctl, PR_SET_NAME, "layertrace-cpu");
  tid = sys::thread_id();
  for (std::uint64_t used = 0; is_stopping == 0;) {
    if (runtime::program_has_no_thread_left()) runtime::exit_for_program();
    const timespec tick{0, static_cast<long>(tick_ns)};
    sys::call(SYS_futex, &is_stopping, FUTEX_WAIT_PRIVATE, 0, &tick);
    const sys::SignalsBlocked blocked;
    const sys::Lock lock(mutex, blocked);
    // The process could vanish in the middle of a write.
    if (!session->has_ended) drain(blocked);
    const std::uint64_t before = std::exchange(used, cpu_ns(CLOCK_THREAD_CPUTIME_ID));
    not_the_programs_ns += used - before;
  }
}

void finish() {
  Sampler* sampler = own_sampler();
  if (sampler == nullptr) return;
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(sampler->mutex, blocked);
  if (!sampler->is_sampling) return;
  const std::uint64_t used = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
  sampler->drain(blocked);
  sampler->writer.write_total(used - std::min(used, sampler->not_the_programs_ns.load()));
}

/// Zero if the setting is bad.
std::uint64_t period_ns() {
  const std::string_view setting = runtime::variable(runtime::kCpuRateVariable);
  if (setting.empty()) return kSecondNs / schema::kDefaultCpuRate;
  const bool is_number = setting.find_first_not_of("0123456789") == std::string_view::npos;
  const std::uint64_t rate = is_number ? sys::leading_number(setting).value_or(0) : 0;
  return rate == 0 || rate > schema::kHighestCpuRate ? 0 : kSecondNs / rate;
}

std::string_view start(Sampler& sampler, std::uint64_t period) {
  if (period == 0) return "LAYERTRACE_CPU_RATE needs a whole number from 1 to 10000";
  const std::uint64_t earlier_threads = std::max<std::uint64_t>(runtime::thread_count(), 1) - 1;
  // First, so that it does not inherit the clocks.
  if (!sampler.start_thread()) return "the thread that collects samples could not be started";
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(sampler.mutex, blocked);
  const std::string_view refusal = sampler.writer.start(blocked, *sampler.session, period, earlier_threads);
  sampler.is_sampling = refusal.empty();
  sampler.not_the_programs_ns = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
  sampler.tick_ns = std::clamp<std::uint64_t>(sampler.writer.filling_ns() / 4, 1'000'000, 50'000'000);
  return refusal;
}

/// Entering a namespace needs a process with one thread.
template <class Real>
int without_thread(Real real) {
  Sampler* sampler = own_sampler();
  if (sampler == nullptr || sampler->thread == 0) return real();
  sampler->stop_thread();
  const int result = real();
  sampler->start_thread();
  return result;
}

}  // namespace

void start_sampling() {
  if (is_known_off.load(std::memory_order_relaxed) || !runtime::environment_ready()) return;
  Sampler* earlier = latest;
  // A forked child does as its parent did, whatever has become of the variables.
  static constinit std::uint64_t period = 0;
  if (earlier == nullptr) {
    is_known_off = !runtime::flag(runtime::kCpuVariable) && runtime::variable(runtime::kCpuRateVariable).empty();
    if (is_known_off) return;
    period = period_ns();
  }
  runtime::Session* session = runtime::current_session();
  if (session == nullptr || (earlier != nullptr && earlier->session == session)) return;
  auto* sampler = sys::create_unscanned<Sampler>();
  if (sampler == nullptr) return;
  sampler->session = session;
  if (!latest.compare_exchange_strong(earlier, sampler)) return;
  if (earlier == nullptr) {
    runtime::add_notice(schema::NoticeCode::kCpuWanted, {});
    runtime::collect_before_ending(finish);
  }
  if (const std::string_view refusal = start(*sampler, period); !refusal.empty()) {
    sampler->stop_thread();
    record::Dictionary::Writer writer(session->dictionary);
    writer.define(schema::Notice{schema::NoticeCode::kCpuRefused, writer.intern(refusal)});
  }
}

UnwindingPaused::UnwindingPaused() : sampler_(own_sampler()) {
  if (auto* sampler = static_cast<Sampler*>(sampler_)) {
    const sys::SignalsBlocked blocked;
    const sys::Lock lock(sampler->mutex, blocked);
    sampler->drain(blocked);
    ++sampler->pauses;
  }
}

// What its destructors did is unwound at once, before another module can take its place.
UnwindingPaused::~UnwindingPaused() {
  if (Sampler* sampler = own_sampler(); sampler != nullptr && sampler == sampler_) {
    const sys::SignalsBlocked blocked;
    const sys::Lock lock(sampler->mutex, blocked);
    --sampler->pauses;
    sampler->drain(blocked);
  }
}

HOOK(int, unshare, (int flags)) {
  return without_thread([&] { return REAL(unshare)(flags); });
}

HOOK(int, setns, (int descriptor, int kinds)) {
  return without_thread([&] { return REAL(setns)(descriptor, kinds); });
}

}  // namespace layertrace::cpu
