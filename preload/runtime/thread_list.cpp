#include "preload/runtime/thread_list.h"

#include <sys/prctl.h>

#include <cerrno>
#include <utility>

#include "preload/runtime/call_in_progress.h"

namespace layertrace::runtime {
namespace {

using Writer = record::Dictionary::Writer;

bool has_ended(const Thread& thread) { return sys::call(SYS_tgkill, sys::process_id(), thread.tid, 0) == -ESRCH; }

}  // namespace

Thread* ThreadList::attach() {
  Writer writer(dictionary_);
  Thread* thread = find_ended();
  const bool is_new = thread == nullptr;
  if (is_new) thread = sys::create<Thread>();
  if (thread == nullptr) return nullptr;
  const bool was_durable = recorder_.spool().durable();
  if (!recorder_.start_lane(writer.signals_blocked(), thread->lane)) {
    sys::unmap_memory(thread, sizeof *thread);
    return nullptr;
  }
  if (was_durable && !recorder_.spool().durable()) writer.define(schema::Notice{schema::NoticeCode::kSpoolInMemory});
  if (is_new) sys::keep_from_scan(thread, sizeof *thread);
  if (is_new) thread->next = std::exchange(first_, thread);
  thread->walk.reset();
  thread->library_call_at = thread->tensor_bytes = thread->stackless_below = 0;
  thread->module_call = {};
  thread->cuda_device = thread->spawned_pid = 0;
  thread->tid = sys::thread_id();
  thread->dice = sys::mix(sys::mix(0, sys::Clock::now()), thread->tid);
  thread->handle = pthread_self();
  thread->lane.block->in_progress = {};
  CallInProgress::watch_thread();

  std::array<char, 16> name{};
  sys::call(SYS_prctl, PR_GET_NAME, name.data());
  writer.define(schema::Thread{thread->lane.block->lane, static_cast<schema::Word>(thread->tid)});
  writer.define(schema::ThreadName{static_cast<schema::Word>(thread->tid), writer.intern(name.data())});
  return thread;
}

void ThreadList::rename(pthread_t handle, std::string_view name) {
  Writer writer(dictionary_);
  for (const Thread* thread = first_; thread != nullptr; thread = thread->next) {
    // glibc reuses the handles of threads that have ended.
    if (pthread_equal(thread->handle, handle) != 0 && !has_ended(*thread)) {
      writer.define(schema::ThreadName{static_cast<schema::Word>(thread->tid), writer.intern(name)});
    }
  }
}

/// Probes a few threads, going round the list, so that starting a thread costs the same however many there are.
Thread* ThreadList::find_ended() {
  constexpr int kProbes = 8;
  for (int probe = 0; probe < kProbes && first_ != nullptr; ++probe) {
    Thread* thread = next_to_probe_ != nullptr ? next_to_probe_ : first_;
    next_to_probe_ = thread->next;
    if (has_ended(*thread)) return thread;
  }
  return nullptr;
}

}  // namespace layertrace::runtime
