#pragma once

#include "preload/runtime/recording.h"
#include "schema/unfinished_records.h"

namespace layertrace::runtime {

/// While it lives, the thread's block of the spool says which call it is in, for a kill, a crash or a hang to show.
/// Let it outlive the call's record, so that the call is always in one place or the other. Of nested calls, the
/// outermost is shown.
class CallInProgress {
 public:
  /// For the heap, where a reading of the clock would cost too much.
  [[gnu::always_inline]] CallInProgress(schema::CallClass what, std::size_t bytes) {
    if (take_slot(thread_flags.thread)) publish(what, bytes);
  }

  /// `began` is a reading of sys::Clock.
  template <class Id>
  [[gnu::always_inline]] CallInProgress(schema::CallClass what, std::size_t bytes, Id subject, schema::Ticks began) {
    if (!take_slot(current_thread())) return;
    std::atomic_thread_fence(std::memory_order_release);  // or the last call could be seen with this one's subject
    slot_->subject = static_cast<schema::Word>(subject);
    slot_->began = began - session_->recorder.stream().origin_ticks();
    publish(what, bytes);
  }

  [[gnu::always_inline]] ~CallInProgress() {
    if (slot_ == nullptr) return;
    // A signal handler may have forked meanwhile, and then the slot is the parent's.
    if (session_ == fork_page.session.load(std::memory_order_relaxed)) store(*slot_, 0);
    thread_flags.call_at = 0;
  }

  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;

  /// For a thread that is leaving its call by some way other than returning.
  static void abandon();

  /// Has `abandon` called if this thread ends before its process, as it may by being cancelled in a call.
  static void watch_thread();

 private:
  [[gnu::always_inline]] bool take_slot(Thread* thread) {
    session_ = thread_flags.session;
    if (thread == nullptr || session_ != fork_page.session.load(std::memory_order_relaxed)) [[unlikely]] {
      return false;
    }
    if (thread_flags.call_at != 0 && is_nested(sys::stack_pointer())) [[unlikely]] {
      return false;
    }
    thread_flags.call_at = sys::stack_pointer();
    slot_ = &thread->lane.block->in_progress;
    return true;
  }

  void publish(schema::CallClass what, std::size_t bytes) const {
    store(*slot_, schema::pack_call(what, bytes >> 56U == 0 ? bytes : 0));
  }

  static void store(schema::CallSlot& slot, schema::Word call) {
    std::atomic_ref(slot.call).store(call, std::memory_order_release);
  }

  static bool is_nested(std::uintptr_t sp);

  Session* session_ = nullptr;
  schema::CallSlot* slot_ = nullptr;
};

/// The id of a name for a call that is about to be made, or none.
schema::StringId name_for_call(std::string_view name);

/// Defines the calls that the session's threads are in.
void define_unfinished_calls(Session& session, record::Dictionary::Writer& writer);

}  // namespace layertrace::runtime
