#include <sys/mman.h>

#include <cerrno>

#include "preload/hooks/heap.h"
#include "preload/runtime/hook.h"

namespace layertrace::hooks {
namespace {

using runtime::InsideAllocator;
using runtime::Recording;

/// An allocator's mappings are the heap, which is recorded block by block. Its operator new runs with no guard.
[[gnu::always_inline]] inline bool is_allocators(const void* hook_frame) {
  if (InsideAllocator::active()) return true;
  const link_map* allocator = replacement_allocator();
  return allocator != nullptr &&
         allocator == stack::module_at(reinterpret_cast<const void*>(stack::Cursor::caller_of(hook_frame).address));
}

/// Fills in the result of a call that has just returned, and records it.
void record_map(Recording& recording, const void* hook_frame, schema::Ticks entry, schema::Ticks exit, void* address,
                schema::Map map) {
  map.address = address == MAP_FAILED ? 0 : word(address);
  map.error = address == MAP_FAILED ? errno : 0;
  map.duration = exit - entry;
  map.stack = recording.stack(hook_frame);
  recording.append(exit, map);
}

using MapFunction = void* (*)(void*, std::size_t, int, int, int, off_t);

[[gnu::always_inline]] inline void* map(const void* hook_frame, MapFunction real, void* hint, std::size_t length,
                                        int protection, int flags, int descriptor, off_t offset) {
  if (is_allocators(hook_frame)) return real(hint, length, protection, flags, descriptor, offset);
  const schema::Ticks entry = runtime::entry_time();
  void* address = real(hint, length, protection, flags, descriptor, offset);
  const schema::Ticks exit = sys::Clock::now();
  if (Recording recording; recording) {
    record_map(recording, hook_frame, entry, exit, address,
               {.length = length,
                .protection = static_cast<schema::Word>(protection),
                .flags = static_cast<schema::Word>(flags),
                .file = (flags & MAP_ANONYMOUS) != 0 ? schema::FileId{} : recording.file(descriptor).id,
                .offset = static_cast<schema::Word>(offset)});
  }
  return address;
}

}  // namespace

HOOK(void*, mmap, (void* hint, std::size_t length, int protection, int flags, int descriptor, off_t offset)) {
  return map(HOOK_FRAME, REAL(mmap), hint, length, protection, flags, descriptor, offset);
}

HOOK(void*, mmap64, (void* hint, std::size_t length, int protection, int flags, int descriptor, off_t offset)) {
  return map(HOOK_FRAME, REAL(mmap64), hint, length, protection, flags, descriptor, offset);
}

HOOK(int, munmap, (void* address, std::size_t length)) {
  if (is_allocators(HOOK_FRAME)) return REAL(munmap)(address, length);
  const schema::Ticks entry = runtime::entry_time();
  const int result = REAL(munmap)(address, length);
  if (Recording recording; recording) {
    recording.append(entry, schema::Unmap{word(address), length, static_cast<schema::Word>(result == 0 ? 0 : errno)});
  }
  return result;
}

// The last parameter is optional. It travels in a register, so forwarding it is right whether or not it was given.
HOOK(void*, mremap, (void* old, std::size_t old_length, std::size_t length, int flags, void* target)) {
  if (is_allocators(HOOK_FRAME)) return REAL(mremap)(old, old_length, length, flags, target);
  const schema::Ticks entry = runtime::entry_time();
  void* address = REAL(mremap)(old, old_length, length, flags, target);
  const schema::Ticks exit = sys::Clock::now();
  if (Recording recording; recording) {
    if (address != MAP_FAILED && (flags & MREMAP_DONTUNMAP) == 0) {
      recording.append(entry, schema::MapMove{word(old), old_length});
    }
    record_map(recording, HOOK_FRAME, entry, exit, address,
               {.length = length, .remap = 1, .flags = static_cast<schema::Word>(flags)});
  }
  return address;
}

}  // namespace layertrace::hooks
