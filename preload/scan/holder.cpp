#include "preload/scan/holder.h"

#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"
#include "preload/scan/allocator.h"
#include "preload/sys/text.h"

namespace layertrace::scan {
namespace {

std::string_view file_name(const link_map* module) { return module == nullptr ? "" : sys::base_name(module->l_name); }

/// The first module, from a frame outwards, that is neither the shim nor one that `passes_on` the call.
template <class PassesOn>
const link_map* first_module(const void* frame, stack::ReadableStack& readable, PassesOn passes_on) {
  constexpr int kMostSteps = 8;
  static constinit std::atomic<const link_map*> own = nullptr;
  if (own.load(std::memory_order_relaxed) == nullptr) own = stack::module_at(&own);
  stack::Cursor cursor = stack::Cursor::caller_of(frame);
  readable.enter(cursor.sp);
  for (int step = 0; step < kMostSteps; ++step) {
    const stack::FoundModule found = stack::find_module(cursor.address);
    if (!found) break;
    if (found.map != own && !passes_on(found.map)) return found.map;
    if (!cursor.step(stack::find_unwind_rule(found.eh_frame_header, cursor.address), readable)) break;
  }
  return nullptr;
}

}  // namespace

Holder holder_of(const link_map* module) {
  const std::string_view name = file_name(module);
  if (name.starts_with("libcuda.so") || name.starts_with("libcudart.so") || name.starts_with("libcupti"))
    return Holder::kCuda;
  return name.starts_with("libc10_cuda") ? Holder::kTensorPool : Holder::kProgram;
}

Holder holder_of_call(const void* hook_frame) {
  // A copy, since a signal handler may be interrupting the thread's own walk.
  const runtime::Thread* thread = runtime::current_thread();
  const bool is_settled = thread != nullptr && runtime::thread_flags.recording_at == 0;
  stack::ReadableStack readable = is_settled ? thread->walk.readable : stack::ReadableStack();
  const link_map* caller = first_module(hook_frame, readable, [](const link_map* module) {
    const std::string_view name = file_name(module);
    return name.starts_with("libstdc++") || name.starts_with("libc++");
  });
  // tcmalloc loses a block of its own as it starts.
  return caller == next_allocator() && caller != runtime::c_library() ? Holder::kUnrecorded : holder_of(caller);
}

[[gnu::noinline]] const link_map* calling_module() {
  stack::ReadableStack readable;
  return first_module(HOOK_FRAME, readable, [](const link_map* /*module*/) { return false; });
}

}  // namespace layertrace::scan
