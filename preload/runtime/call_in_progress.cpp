#include "preload/runtime/call_in_progress.h"

#include <pthread.h>

#include <csignal>

#include "preload/runtime/thread_keys.h"

namespace layertrace::runtime {
namespace {

constexpr pthread_key_t kNoKey = ~pthread_key_t{0};

constinit std::atomic<bool> has_asked_for_key = false;
constinit std::atomic<pthread_key_t> thread_end_key = kNoKey;

pthread_key_t make_late_key() {
  const LowKeysHeld held(kKeysInDescriptor - 1);
  pthread_key_t key = kNoKey;
  pthread_key_create(&key, [](void* /*value*/) { CallInProgress::abandon(); });
  return key;
}

}  // namespace

void CallInProgress::abandon() {
  if (thread_flags.call_at == 0) return;
  if (Thread* thread = current_thread()) store(thread->lane.block->in_progress, 0);
  thread_flags.call_at = 0;
}

void CallInProgress::watch_thread() {
  if (!has_asked_for_key.exchange(true)) thread_end_key = make_late_key();
  if (const pthread_key_t key = thread_end_key; key < kKeysInDescriptor) pthread_setspecific(key, &thread_end_key);
}

// An exception leaves its mark behind, and the next call from as high in the stack replaces it.
bool CallInProgress::is_nested(std::uintptr_t sp) {
  if (sp < thread_flags.call_at) return true;
  stack_t signal_stack{};
  sys::call(SYS_sigaltstack, nullptr, &signal_stack);
  return (signal_stack.ss_flags & SS_ONSTACK) != 0;
}

schema::StringId name_for_call(std::string_view name) {
  Recording recording(schema::kFiles, Recording::IfRefused::kIgnore);
  return recording ? recording.intern(name) : schema::StringId{};
}

void define_unfinished_calls(Session& session, record::Dictionary::Writer& writer) {
  for (const Thread* thread = session.threads.first(writer); thread != nullptr; thread = thread->next) {
    schema::CallSlot& live = thread->lane.block->in_progress;
    const auto read = [](schema::Word& word) { return std::atomic_ref(word).load(std::memory_order_acquire); };
    const schema::CallSlot slot{read(live.call), read(live.subject), read(live.began)};
    // Its thread may be running on.
    if (slot.call != 0 && slot.call == read(live.call) && slot.subject == read(live.subject))
      writer.define(schema::UnfinishedCall::from(thread->lane.block->lane, slot));
  }
}

}  // namespace layertrace::runtime
