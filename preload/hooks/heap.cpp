// The C allocator. Pointers pass through untouched: no header, no trailer.

#include "preload/hooks/heap.h"

#include <cstring>
#include <optional>

#include "preload/runtime/arena.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/unloading.h"

namespace layertrace::hooks {
namespace {

namespace arena = runtime::arena;
using runtime::InsideAllocator;
using runtime::thread_flags;
using schema::HeapFunction;

template <class Real>
[[gnu::always_inline]] inline void* call_allocator(Real real) {
  const InsideAllocator inside;
  return real();
}

template <class Real>
[[gnu::always_inline]] inline void* allocate(const void* hook_frame, HeapFunction function, std::size_t size,
                                             Real real) {
  const bool is_watched = scan::is_watching();
  if (InsideAllocator::active()) {
    void* block = real();
    if (is_watched) scan::add_block(block, size, nullptr, false);
    return block;
  }
  if (!is_watched && !follows_heap()) return call_allocator(real);
  const runtime::CallInProgress in_progress(schema::CallClass::kAllocate, size);
  void* block = call_allocator(real);
  record_allocation(hook_frame, block, size, function);
  if (is_watched) scan::add_block(block, size, hook_frame, function != HeapFunction::kCalloc);
  return block;
}

/// `hook_frame` is null inside the allocator.
template <class Real>
[[gnu::noinline]] void* move_watched(const void* hook_frame, void* old, std::size_t size, Real real) {
  std::optional<scan::Moving> moving;
  if (hook_frame != nullptr) moving.emplace();
  const scan::Block before = scan::remove_block(old, hook_frame != nullptr);
  void* block = hook_frame != nullptr ? call_allocator(real) : real();
  if (block == nullptr && size != 0) scan::restore_block(before);
  scan::add_block(block, size, hook_frame, false);
  return block;
}

template <class Real>
[[gnu::always_inline]] inline void* reallocate(const void* hook_frame, void* old, std::size_t size, Real real) {
  if (old == nullptr) return allocate(hook_frame, HeapFunction::kRealloc, size, real);
  const bool is_watched = scan::is_watching();
  if (InsideAllocator::active()) return is_watched ? move_watched(nullptr, old, size, real) : real();
  if (!is_watched && !follows_heap()) return call_allocator(real);
  const bool knows_old = !was_passed_over(old);
  const schema::Ticks entry = knows_old ? runtime::entry_time() : 0;
  const runtime::CallInProgress in_progress(schema::CallClass::kAllocate, size);
  void* block = is_watched ? move_watched(hook_frame, old, size, real) : call_allocator(real);
  const bool has_failed = block == nullptr && size != 0;
  if (has_failed && knows_old && runtime::HeapSampler::is_on()) runtime::HeapSampler::mark(old);
  const bool knows_new = has_failed || (block != nullptr && !is_passed_over(block, size, HeapFunction::kRealloc));
  if (!knows_old && !knows_new) return block;
  if (runtime::Recording recording; recording) {
    if (!knows_new) {
      recording.append(entry, schema::HeapFree{word(old)});
    } else {
      if (knows_old && !has_failed) recording.append(entry, schema::HeapMove{word(old)});
      const schema::FrameId stack = recording.stack(hook_frame);
      recording.append(sys::Clock::now(), schema::HeapAllocate{word(block), size, stack, HeapFunction::kRealloc});
    }
  }
  return block;
}

/// Too large for any allocator if it overflows.
std::size_t product(std::size_t count, std::size_t size) {
  std::size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? ~std::size_t{0} : total;
}

/// Whether a hook can jump to the allocator, as in a pause. Its inner mappings then need no hiding either.
[[gnu::always_inline]] inline bool can_jump(const void* return_address) {
  runtime::Session* session = runtime::fork_page.session.load(std::memory_order_relaxed);
  return session != nullptr && session->recorder.gate().is_shut(schema::kHeap | schema::kMappings) &&
         scan::is_known_off.load(std::memory_order_relaxed) && !runtime::HeapSampler::is_on() &&
         !thread_flags.resolving && !runtime::LoaderWatch::is_caller(return_address);
}

// Apart from their hooks, which then save no registers. They are reached by a jump, so their frames are the hooks'.
void* follow_malloc(std::size_t size, const void* return_address);
void follow_free(void* block, const void* return_address);

}  // namespace

HOOK([[gnu::hot]] void*, malloc, (std::size_t size)) {
  if (can_jump(__builtin_return_address(0))) return REAL(malloc)(size);
  return follow_malloc(size, __builtin_return_address(0));
}

const link_map* replacement_allocator() {
  const link_map* module = stack::module_at(next_malloc.address());
  return module == runtime::c_library() ? nullptr : module;
}

HOOK(void*, calloc, (std::size_t count, std::size_t size)) {
  if (thread_flags.resolving) [[unlikely]] {
    return arena::allocate(product(count, size));
  }
  return allocate(HOOK_FRAME, HeapFunction::kCalloc, product(count, size), [&] { return REAL(calloc)(count, size); });
}

HOOK(void*, realloc, (void* old, std::size_t size)) {
  if (arena::owns(old) || (old == nullptr && thread_flags.resolving)) [[unlikely]] {
    void* block = hook_malloc(size);
    if (block != nullptr && old != nullptr) std::memcpy(block, old, std::min(size, arena::size_of(old)));
    return block;
  }
  return reallocate(HOOK_FRAME, old, size, [&] { return REAL(realloc)(old, size); });
}

HOOK(void*, reallocarray, (void* old, std::size_t count, std::size_t size)) {
  if (arena::owns(old)) return hook_realloc(old, product(count, size));
  return reallocate(HOOK_FRAME, old, product(count, size), [&] { return REAL(reallocarray)(old, count, size); });
}

HOOK([[gnu::hot]] void, free, (void* block)) {
  if (can_jump(__builtin_return_address(0)) && !arena::owns(block)) return REAL(free)(block);
  follow_free(block, __builtin_return_address(0));
}

namespace {

[[gnu::hot, gnu::flatten, gnu::noinline]] void* follow_malloc(std::size_t size, const void* return_address) {
  if (thread_flags.resolving) [[unlikely]] {
    return arena::allocate(size);
  }
  runtime::LoaderWatch::on_malloc(return_address);
  return allocate(HOOK_FRAME, HeapFunction::kMalloc, size, [&] { return REAL(malloc)(size); });
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void follow_free(void* block, const void* return_address) {
  // dlsym frees too, perhaps while it is looking for free.
  if (arena::owns(block) || thread_flags.resolving) [[unlikely]] {
    return;
  }
  runtime::LoaderWatch::on_free(return_address);
  release(block, [&] { REAL(free)(block); });
}

}  // namespace

// The C library may lack these, and the system may forbid withdrawing ours.
HOOK(void, free_sized, (void* block, std::size_t size)) {
  if (arena::owns(block) || !next_free_sized.exists()) return hook_free(block);
  release(block, [&] { REAL(free_sized)(block, size); });
}

HOOK(void, free_aligned_sized, (void* block, std::size_t alignment, std::size_t size)) {
  if (!next_free_aligned_sized.exists()) return hook_free(block);
  release(block, [&] { REAL(free_aligned_sized)(block, alignment, size); });
}

HOOK(std::size_t, malloc_usable_size, (void* block)) {
  if (arena::owns(block)) return arena::size_of(block);
  const std::size_t size = REAL(malloc_usable_size)(block);
  if (scan::is_watching()) scan::widen_block(block, size);
  return size;
}

HOOK([[gnu::hot]] [[gnu::flatten]] int, posix_memalign, (void** result, std::size_t alignment, std::size_t size)) {
  int error = 0;
  allocate(HOOK_FRAME, HeapFunction::kAligned, size, [&] {
    error = REAL(posix_memalign)(result, alignment, size);
    return error == 0 ? *result : nullptr;
  });
  return error;
}

HOOK(void*, aligned_alloc, (std::size_t alignment, std::size_t size)) {
  return allocate(HOOK_FRAME, HeapFunction::kAligned, size, [&] { return REAL(aligned_alloc)(alignment, size); });
}

HOOK(void*, memalign, (std::size_t alignment, std::size_t size)) {
  return allocate(HOOK_FRAME, HeapFunction::kAligned, size, [&] { return REAL(memalign)(alignment, size); });
}

HOOK(void*, valloc, (std::size_t size)) {
  return allocate(HOOK_FRAME, HeapFunction::kAligned, size, [&] { return REAL(valloc)(size); });
}

HOOK(void*, pvalloc, (std::size_t size)) {
  return allocate(HOOK_FRAME, HeapFunction::kAligned, size, [&] { return REAL(pvalloc)(size); });
}

}  // namespace layertrace::hooks
