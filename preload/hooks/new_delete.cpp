// C++'s operators. The standard library's call malloc and free, which record them; those of jemalloc, tcmalloc and
// mimalloc do not, and are recorded here.

#include "preload/hooks/heap.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/local_symbol.h"

namespace layertrace::hooks {
namespace {

NEXT_SYMBOL(plain_new, "_Znwm");

/// Whether one library supplies both the operators and malloc. Operators from elsewhere get their memory from malloc,
/// perhaps in pools, and recording both levels would count it twice.
bool allocator_has_operators() { return is_the_allocators<next_plain_new>(); }

/// Lets the usual hook be a test and a jump.
constinit std::atomic<bool> only_forward = false;

/// No guard is held across the real operator, which may throw or run the program's new-handler. The hook may come here
/// by a jump, so its own frame cannot begin the stack.
template <class Real>
[[gnu::noinline]] void* allocate(std::size_t size, Real real) {
  if (!allocator_has_operators()) return only_forward = true, real();
  const bool is_watched = scan::is_watching();
  if (runtime::InsideAllocator::active()) {
    void* block = real();
    if (is_watched) scan::add_block(block, size, nullptr, false);
    return block;
  }
  if (runtime::Thread* thread = runtime::current_thread()) thread->last_allocation = nullptr;
  void* block = real();
  const runtime::Thread* thread = runtime::current_thread();
  const bool went_through_malloc = thread != nullptr && block != nullptr && thread->last_allocation == block;
  const void* hook_frame = HOOK_FRAME;
  if (!went_through_malloc) record_allocation(hook_frame, block, size, schema::HeapFunction::kNew);
  if (is_watched && went_through_malloc) scan::remove_block(block, false);  // it is the caller's, not the allocator's
  if (is_watched) scan::add_block(block, size, hook_frame, true);
  return block;
}

template <class Real>
[[gnu::noinline]] void deallocate(const void* block, Real real) {
  return allocator_has_operators() ? release(block, real) : real();
}

/// Where no operator was loaded at start-up our export is withdrawn. If the system forbade that, ask the caller.
template <class Function>
Function* or_callers(Function* real, const char* name, const void* return_address) {
  return real != nullptr ? real : reinterpret_cast<Function*>(runtime::find_for_caller(name, return_address));
}

}  // namespace

#define REAL_OPERATOR(name) or_callers(REAL(name), #name, __builtin_return_address(0))

#define NEW(name, parameters, arguments)                                     \
  HOOK(void*, name, parameters) {                                            \
    const auto real = REAL_OPERATOR(name);                                   \
    if (only_forward.load(std::memory_order_relaxed)) return real arguments; \
    return allocate(size, [=] { return real arguments; });                   \
  }

#define DELETE(name, parameters, arguments)                                  \
  HOOK(void, name, parameters) {                                             \
    const auto real = REAL_OPERATOR(name);                                   \
    if (only_forward.load(std::memory_order_relaxed)) return real arguments; \
    deallocate(block, [=] { real arguments; });                              \
  }

// Each form has a mangled name for single objects and one for arrays, which end alike.
#define NEW_FORM(ending, parameters, arguments) \
  NEW(_Znw##ending, parameters, arguments) NEW(_Zna##ending, parameters, arguments)
#define DELETE_FORM(ending, parameters, arguments) \
  DELETE(_Zdl##ending, parameters, arguments) DELETE(_Zda##ending, parameters, arguments)

using Size = std::size_t;
using Nothrow = const void*;

NEW_FORM(m, (Size size), (size))
NEW_FORM(mRKSt9nothrow_t, (Size size, Nothrow tag), (size, tag))
NEW_FORM(mSt11align_val_t, (Size size, Size alignment), (size, alignment))
NEW_FORM(mSt11align_val_tRKSt9nothrow_t, (Size size, Size alignment, Nothrow tag), (size, alignment, tag))
DELETE_FORM(Pv, (void* block), (block))
DELETE_FORM(Pvm, (void* block, Size size), (block, size))
DELETE_FORM(PvRKSt9nothrow_t, (void* block, Nothrow tag), (block, tag))
DELETE_FORM(PvSt11align_val_t, (void* block, Size alignment), (block, alignment))
DELETE_FORM(PvmSt11align_val_t, (void* block, Size size, Size alignment), (block, size, alignment))
DELETE_FORM(PvSt11align_val_tRKSt9nothrow_t, (void* block, Size alignment, Nothrow tag), (block, alignment, tag))

}  // namespace layertrace::hooks
