#include <sys/mman.h>

#include <cerrno>

#include "preload/hooks/fetch_meter.h"
#include "preload/hooks/heap.h"
#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/hook.h"

namespace layertrace::hooks {
namespace {

using runtime::CallInProgress;
using runtime::InsideAllocator;
using runtime::MappedFiles;
using runtime::Recording;
using schema::CallClass;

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

/// Takes a last look at any file's pages in a range that is about to go. Returns what was at its start.
MappedFiles::Place before_unmapping(const void* address, std::size_t length) {
  Recording recording(Recording::IfRefused::kIgnore);
  return recording ? recording.session().mapped_files.remove(recording, {word(address), length}) : MappedFiles::Place{};
}

MappedFiles::Place before_mapping(int descriptor, off_t offset, std::size_t length) {
  Recording recording(Recording::IfRefused::kIgnore);
  return recording ? recording.session().mapped_files.prepare(recording, descriptor, offset, length)
                   : MappedFiles::Place{};
}

bool populates(int flags) {
  return (flags & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE || (flags & MAP_LOCKED) != 0;
}

using MapFunction = void* (*)(void*, std::size_t, int, int, int, off_t);

[[gnu::always_inline]] inline void* map(const void* hook_frame, MapFunction real, void* hint, std::size_t length,
                                        int protection, int flags, int descriptor, off_t offset) {
  if (is_allocators(hook_frame)) return real(hint, length, protection, flags, descriptor, offset);
  const bool has_file = (flags & MAP_ANONYMOUS) == 0;
  if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == MAP_FIXED) before_unmapping(hint, length);
  const MappedFiles::Place place = has_file ? before_mapping(descriptor, offset, length) : MappedFiles::Place{};
  runtime::current_thread();  // which starts the clock
  const FetchMeter meter(place.file != nullptr);
  const CallInProgress in_progress(CallClass::kMap, length, place.file != nullptr ? place.file->id : schema::FileId{},
                                   meter.entry());
  void* address = real(hint, length, protection, flags, descriptor, offset);
  const schema::Ticks exit = sys::Clock::now();
  if (Recording recording; recording) {
    const schema::FileId file = has_file ? recording.file(descriptor).id : schema::FileId{};
    record_map(recording, hook_frame, meter.entry(), exit, address,
               {.length = length,
                .protection = static_cast<schema::Word>(protection),
                .flags = static_cast<schema::Word>(flags),
                .file = file,
                .offset = static_cast<schema::Word>(offset)});
    meter.record(recording, exit, file);
    if (address == MAP_FAILED || place.file == nullptr) return address;
    MappedFiles& files = recording.session().mapped_files;
    files.add(recording, {word(address), length}, place, exit);
    if (populates(flags)) files.look_after_populating(recording, {word(address), length}, meter.entry(), exit);
  }
  return address;
}

/// For a call that may bring a range's pages in.
template <class Real>
int bring_in(const void* address, std::size_t length, bool waits, Real real) {
  const MappedFiles::Addresses range{word(address), length};
  schema::FileId file{};
  if (Recording recording(Recording::IfRefused::kIgnore); recording && !recording.session().mapped_files.is_empty()) {
    file = recording.session().mapped_files.file_at(range);
    if (waits && file != schema::FileId{}) recording.session().mapped_files.look(recording, range);
  }
  if (file == schema::FileId{}) return real();
  const FetchMeter meter(true);
  const int result = real();
  const schema::Ticks exit = sys::Clock::now();
  if (Recording recording(Recording::IfRefused::kIgnore); recording) {
    meter.record(recording, exit, file);
    if (waits && result == 0)
      recording.session().mapped_files.look_after_populating(recording, range, meter.entry(), exit);
  }
  return result;
}

template <class Real>
int advise(const void* address, std::size_t length, int advice, Real real) {
  constexpr int kPageOut = 21;
  constexpr int kPopulateRead = 22;
  constexpr int kPopulateWrite = 23;
  if (advice == MADV_WILLNEED || advice == kPopulateRead || advice == kPopulateWrite)
    return bring_in(address, length, advice != MADV_WILLNEED, real);
  if (advice != MADV_DONTNEED && advice != kPageOut) return real();
  if (Recording recording(Recording::IfRefused::kIgnore); recording && !recording.session().mapped_files.is_empty())
    recording.session().mapped_files.look(recording, {word(address), length});
  return real();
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
  before_unmapping(address, length);
  const schema::Ticks entry = runtime::entry_time();
  const CallInProgress in_progress(CallClass::kUnmap, length, schema::FileId{}, entry);
  const int result = REAL(munmap)(address, length);
  if (Recording recording; recording) {
    recording.append(entry, schema::Unmap{word(address), length, static_cast<schema::Word>(result == 0 ? 0 : errno)});
  }
  return result;
}

// The last parameter is optional. It travels in a register, so forwarding it is right whether or not it was given.
HOOK(void*, mremap, (void* old, std::size_t old_length, std::size_t length, int flags, void* target)) {
  if (is_allocators(HOOK_FRAME)) return REAL(mremap)(old, old_length, length, flags, target);
  if ((flags & MREMAP_FIXED) != 0) before_unmapping(target, length);
  const MappedFiles::Place place = before_unmapping(old, old_length);
  const schema::Ticks entry = runtime::entry_time();
  const CallInProgress in_progress(CallClass::kMap, length, schema::FileId{}, entry);
  void* address = REAL(mremap)(old, old_length, length, flags, target);
  const schema::Ticks exit = sys::Clock::now();
  if (Recording recording; recording) {
    if (address != MAP_FAILED && (flags & MREMAP_DONTUNMAP) == 0) {
      recording.append(entry, schema::MapMove{word(old), old_length});
    }
    schema::Map map{.length = length, .remap = 1, .flags = static_cast<schema::Word>(flags)};
    if (address != MAP_FAILED && place.file != nullptr && length > old_length) {
      map.file = place.file->id;
      map.offset = place.offset + old_length;
      map.growth = length - old_length;
    }
    record_map(recording, HOOK_FRAME, entry, exit, address, map);
    using Addresses = MappedFiles::Addresses;
    recording.session().mapped_files.add(
        recording, address == MAP_FAILED ? Addresses{word(old), old_length} : Addresses{word(address), length}, place,
        exit);
  }
  return address;
}

// These are not recorded as calls: only what they do to a file's pages is.

HOOK(int, madvise, (void* address, std::size_t length, int advice)) {
  if (is_allocators(HOOK_FRAME)) return REAL(madvise)(address, length, advice);
  return advise(address, length, advice, [&] { return REAL(madvise)(address, length, advice); });
}

HOOK(int, posix_madvise, (void* address, std::size_t length, int advice)) {
  if (advice != POSIX_MADV_WILLNEED) return REAL(posix_madvise)(address, length, advice);
  return bring_in(address, length, false, [&] { return REAL(posix_madvise)(address, length, advice); });
}

HOOK(int, mlock, (const void* address, std::size_t length)) {
  return bring_in(address, length, true, [&] { return REAL(mlock)(address, length); });
}

HOOK(int, mlock2, (const void* address, std::size_t length, unsigned flags)) {
  return bring_in(address, length, flags == 0, [&] { return REAL(mlock2)(address, length, flags); });
}

}  // namespace layertrace::hooks
