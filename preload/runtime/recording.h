#pragma once

// What hooks use to record. Nothing here changes errno.

#include <atomic>

#include "preload/runtime/session.h"

namespace layertrace::runtime {

Thread* attach_thread();

/// Null if this thread is not recorded now: recording is off, or it is a vfork child.
inline Thread* current_thread() {
  if (thread_flags.thread != nullptr && thread_flags.session == fork_page.session.load(std::memory_order_relaxed))
      [[likely]] {
    return thread_flags.thread;
  }
  return attach_thread();
}

inline Session* current_session() { return current_thread() == nullptr ? nullptr : thread_flags.session; }

/// Whether this thread's calls of a subject are to be recorded now. An engine's adapter asks before it does any work.
inline bool is_wanted(schema::Subject subject) {
  Thread* thread = current_thread();
  return thread != nullptr && thread_flags.session->recorder.gate().wants(subject, thread->lane);
}

/// The time at which a call begins. The first call of a process also starts the clock.
inline schema::Ticks entry_time() {
  current_thread();
  return sys::Clock::now();
}

/// Call before making a child that shares this thread's memory. For some calls after it, hooks check the pid and
/// record nothing for the child. `alongside` is for a child that does not suspend its parent.
void park_thread(bool alongside);

/// Leaves a note of an exec, or withdraws it, if this is a vfork child.
void note_spawn(std::string_view path);

/// The use of this thread's lane, for one scope that does not call the real function. False if it cannot be had.
///
/// While recording is paused, or of a subject that is left out, what is appended is dropped. A scope that only records
/// should name its subject, and is then false at once; one that also keeps track of something must not.
class Recording {
 public:
  enum class IfRefused { kCountLoss, kIgnore };

  [[gnu::always_inline]] explicit Recording(IfRefused if_refused = IfRefused::kCountLoss) : thread_(current_thread()) {
    take_lane(if_refused);
  }

  [[gnu::always_inline]] explicit Recording(schema::Subject subject, IfRefused if_refused = IfRefused::kCountLoss)
      : thread_(current_thread()) {
    if (thread_ != nullptr && !session_->recorder.gate().wants(subject, thread_->lane)) {
      thread_ = nullptr;
      return;
    }
    take_lane(if_refused);
  }

  ~Recording() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (thread_ != nullptr) thread_flags.recording_at = 0;
  }

  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  explicit operator bool() const { return thread_ != nullptr; }

  Thread& thread() const { return *thread_; }
  Session& session() const { return *session_; }

  template <class Record>
  void append(schema::Ticks time, const Record& record) {
    if constexpr (Record::kKind == schema::Kind::kScopeBegin) {
      if (!session_->has_scopes.load(std::memory_order_relaxed)) session_->has_scopes = true;
    }
    session_->recorder.append(thread_->lane, time, record);
    if constexpr (Record::kKind == schema::Kind::kScopeBegin || Record::kKind == schema::Kind::kScopeEnd) {
      if (record.scope == decltype(record.scope)::kPass) session_->sampler.at_edge_of_pass(thread_->lane, time);
    }
  }

  schema::FrameId stack(const void* hook_frame) {
    record::Gate& gate = session_->recorder.gate();
    const bool is_needed =
        gate.is_clear(schema::kSamples) || (gate.wants(schema::kSamples, thread_->lane) && !gate.is_losing());
    return is_needed ? session_->stacks.capture(hook_frame, thread_->walk) : schema::FrameId{};
  }

  schema::StringId intern(std::string_view text) { return session_->dictionary.intern(text); }
  OpenFile file(int descriptor) { return session_->descriptors.find(descriptor, thread_->scratch); }

 private:
  [[gnu::always_inline]] void take_lane(IfRefused if_refused) {
    if (thread_ == nullptr || (thread_flags.recording_at != 0 && !guard_is_stale(sys::stack_pointer()))) [[unlikely]] {
      if (if_refused == IfRefused::kCountLoss) count_refusal();
      thread_ = nullptr;
      return;
    }
    thread_flags.recording_at = sys::stack_pointer();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  static bool guard_is_stale(std::uintptr_t sp);
  void count_refusal() const;

  Thread* thread_;
  Session* session_ = thread_flags.session;
};

/// While it lives, the heap and mapping hooks only forward. It covers the real allocator, whose inner calls are not
/// the program's, and whatever the shim asks of libc.
class InsideAllocator {
 public:
  [[gnu::always_inline]] static bool active() { return thread_flags.allocating_at > sys::stack_pointer(); }

  [[gnu::always_inline]] InsideAllocator() { thread_flags.allocating_at = sys::stack_pointer(); }
  ~InsideAllocator() { thread_flags.allocating_at = 0; }
  InsideAllocator(const InsideAllocator&) = delete;
  InsideAllocator& operator=(const InsideAllocator&) = delete;
};

}  // namespace layertrace::runtime
