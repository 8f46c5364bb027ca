#include "preload/runtime/recording.h"

#include <csignal>
#include <utility>

namespace layertrace::runtime {
namespace {

// A signal handler may make a call between the hook on vfork and the system call itself, so finding ourselves in the
// parent once does not prove that the child has come and gone.
constexpr int kCallsWhileParked = 64;
constexpr int kParkedForGood = -1;

bool is_parked() { return thread_flags.parked != nullptr && thread_flags.session == fork_page.session; }

/// `parked` stays set, so that a handler which unparks meanwhile leaves its interrupted caller a thread.
Thread* unpark() {
  Session& session = *thread_flags.session;
  if (sys::process_id() != session.pid) return nullptr;
  Thread* thread = thread_flags.parked;
  if (const int child = std::exchange(thread->spawned_pid, 0); child != 0) {
    session.define_child(child, thread->scratch.view());
  }
  const int left = thread_flags.parked_calls_left;
  if (left > 0) thread_flags.parked_calls_left = left - 1;
  if (left == 0) thread_flags.thread = thread;
  return thread;
}

}  // namespace

Thread* attach_thread() {
  if (is_parked()) return unpark();
  if (recording_is_off() || thread_flags.attaching) return nullptr;

  const sys::SignalsBlocked blocked;
  // A signal handler may have attached this thread just before.
  if (thread_flags.thread != nullptr && thread_flags.session == fork_page.session) return thread_flags.thread;
  thread_flags.attaching = true;
  Session* session = ensure_session();
  thread_flags.thread = session == nullptr ? nullptr : session->threads.attach();
  thread_flags.session = session;
  thread_flags.parked = nullptr;
  thread_flags.parked_calls_left = 0;
  if (Thread* thread = thread_flags.thread) session->sampler.start(blocked, thread->lane);
  thread_flags.attaching = false;
  return thread_flags.thread;
}

void park_thread(bool alongside) {
  Thread* thread = current_thread();
  if (thread == nullptr) return;
  const sys::SignalsBlocked blocked;
  if (thread_flags.parked_calls_left != kParkedForGood)
    thread_flags.parked_calls_left = alongside ? kParkedForGood : kCallsWhileParked;
  thread_flags.parked = thread;
  thread_flags.thread = nullptr;
}

void note_spawn(std::string_view path) {
  if (!is_parked() || thread_flags.parked_calls_left == kParkedForGood) return;
  thread_flags.parked->scratch.clear() << path;
  thread_flags.parked->spawned_pid = path.empty() ? 0 : sys::process_id();
}

bool Recording::guard_is_stale(std::uintptr_t sp) {
  if (const auto is_held = stack::is_inside_own_frame(thread_flags.recording_at)) return !*is_held;
  // The stack cannot be walked, so go by addresses alone. A signal stack may lie above the ordinary one.
  stack_t signal_stack{};
  sys::call(SYS_sigaltstack, nullptr, &signal_stack);
  return sp >= thread_flags.recording_at && (signal_stack.ss_flags & SS_ONSTACK) == 0;
}

void Recording::count_refusal() const {
  Session* session = fork_page.session;
  if (session == nullptr || thread_flags.attaching || (thread_ == nullptr && is_parked())) return;
  if (!session->recorder.gate().has(schema::kSamples)) return;  // it is paused
  session->recorder.count_loss(thread_ != nullptr ? schema::LossCounter::kSignalHandler
                                                  : schema::LossCounter::kNoMemory);
}

}  // namespace layertrace::runtime
