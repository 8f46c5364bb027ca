#pragma once

// What the C and C++ allocator hooks share.

#include <cstddef>
#include <utility>

#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/heap_sampler.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"
#include "preload/scan/live_blocks.h"

namespace layertrace::hooks {

inline schema::Word word(const void* pointer) { return reinterpret_cast<schema::Word>(pointer); }

/// The library that supplies malloc, or null if that is libc.
const link_map* replacement_allocator();

/// Whether that library also supplies this function.
template <runtime::NextSymbol& kFunction>
bool is_the_allocators() {
  enum Answer { kUnknown, kNo, kYes };
  static constinit std::atomic<Answer> answer = kUnknown;
  if (answer.load(std::memory_order_relaxed) == kUnknown) [[unlikely]] {
    const link_map* allocator = replacement_allocator();
    answer = allocator != nullptr && allocator == stack::module_at(kFunction.address()) ? kYes : kNo;
  }
  return answer.load(std::memory_order_relaxed) == kYes;
}

/// Whether this thread's heap calls need more than forwarding.
[[gnu::always_inline]] inline bool follows_heap() {
  return runtime::is_wanted(schema::kHeap) || runtime::HeapSampler::is_on();
}

/// Whether an aligned block is the one that PyTorch has said it would ask for. Ask once.
[[gnu::always_inline]] inline bool is_tensor(std::size_t size) {
  runtime::Thread* thread = size == 0 ? nullptr : runtime::current_thread();
  return thread != nullptr && std::exchange(thread->tensor_bytes, 0) == size;
}

/// Whether a sampled heap leaves out what a call has just returned.
[[gnu::always_inline]] inline bool is_passed_over(const void* block, std::size_t size, schema::HeapFunction function) {
  runtime::Thread* thread = runtime::HeapSampler::is_on() && block != nullptr ? runtime::current_thread() : nullptr;
  if (thread == nullptr) return false;
  thread->last_allocation = block;
  if (function == schema::HeapFunction::kTensor) return !runtime::HeapSampler::mark(block);
  return !runtime::HeapSampler::choose(*thread, block, size);
}

/// The same for a block that is about to be freed. Ask once.
[[gnu::always_inline]] inline bool was_passed_over(const void* block) {
  return runtime::HeapSampler::is_on() && !runtime::HeapSampler::take(block);
}

/// Call after the real function: another thread may have freed this address while it ran.
[[gnu::always_inline]] inline void record_allocation(const void* hook_frame, const void* block, std::size_t size,
                                                     schema::HeapFunction function) {
  if (function == schema::HeapFunction::kAligned && is_tensor(size)) function = schema::HeapFunction::kTensor;
  if (is_passed_over(block, size, function)) return;
  if (runtime::Recording recording(schema::kHeap); recording) {
    const schema::FrameId stack =
        size < recording.thread().stackless_below ? schema::FrameId{} : recording.stack(hook_frame);
    recording.append(sys::Clock::now(), schema::HeapAllocate{word(block), size, stack, function});
    recording.thread().last_allocation = block;
  }
}

/// Records before the real function: as soon as it has run, another thread may be given this address.
template <class Real>
[[gnu::always_inline]] inline void release(const void* block, Real real) {
  if (block == nullptr) return real();
  const bool is_inner = runtime::InsideAllocator::active();
  if (scan::is_watching()) scan::remove_block(block, !is_inner);
  if (is_inner) return real();
  if (!follows_heap()) {
    const runtime::InsideAllocator inside;
    return real();
  }
  const runtime::CallInProgress in_progress(schema::CallClass::kFree, 0);
  if (!was_passed_over(block)) {
    if (runtime::Recording recording; recording) recording.append(sys::Clock::now(), schema::HeapFree{word(block)});
  }
  const runtime::InsideAllocator inside;
  real();
}

}  // namespace layertrace::hooks
