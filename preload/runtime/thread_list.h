#pragma once

#include <pthread.h>

#include <cstdint>
#include <string_view>

#include "preload/record/dictionary.h"
#include "preload/stack/stack_table.h"

namespace layertrace::runtime {

/// The innermost call of a PyTorch module on a thread. Each call keeps its caller's, and puts it back.
struct ModuleCall {
  void* module = nullptr;  // null outside any
  std::uint32_t node = 0;
  bool is_opaque = false;  // nothing inside it is recorded
  bool saw_module = false;
  bool saw_product = false;
  bool missed_work = false;
  std::uintptr_t product_at = 0;  // the stack pointer of the outermost open product
  std::int64_t macs = 0;
  std::int64_t bytes = 0;
};

/// What the shim keeps for a thread, in mapped memory rather than on its stack.
struct Thread {
  record::Lane lane;
  const void* last_allocation = nullptr;
  std::uint64_t dice = 0;              // HeapSampler's
  std::uintptr_t library_call_at = 0;  // the stack pointer of the outermost open call of cuBLAS, cuDNN or NCCL
  void* ggml = nullptr;                // that adapter's own
  std::size_t stackless_below = 0;     // smaller blocks get no stack: an engine's profiler is at work
  std::size_t tensor_bytes = 0;        // of the aligned allocation that PyTorch is about to make
  ModuleCall module_call;
  std::uint64_t fetched = 0;       // from storage, at FetchMeter's last reading
  schema::Ticks last_metered = 0;  // when its last call ended
  int cuda_device = 0;
  int spawned_pid = 0;  // left by a vfork child, with its path in `scratch`, for the parent to record
  stack::WalkMemory walk;
  sys::Text scratch;

  // The list's, under the dictionary's lock.
  int tid = 0;
  pthread_t handle = 0;
  Thread* next = nullptr;
};

/// Gives each thread a Thread. One whose owner has ended is reused, so memory follows the number of live threads.
/// No destructor marks that end, because threads go on freeing memory after their last destructor has run.
class ThreadList {
 public:
  ThreadList(record::Recorder& recorder, record::Dictionary& dictionary)
      : recorder_(recorder), dictionary_(dictionary) {}

  /// For the calling thread. Null if there is no memory.
  Thread* attach();

  /// Does nothing for a thread that is not attached yet, which will read its name when it is.
  void rename(pthread_t handle, std::string_view name);

  /// The list holds threads that have ended too.
  const Thread* first(const record::Dictionary::Writer& /*proof*/) const { return first_; }

 private:
  Thread* find_ended();

  record::Recorder& recorder_;
  record::Dictionary& dictionary_;
  Thread* first_ = nullptr;
  Thread* next_to_probe_ = nullptr;
};

}  // namespace layertrace::runtime
