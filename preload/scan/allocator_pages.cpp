// Follows which pages the allocator has mapped. The calls are diverted beneath their hooks, which so pay nothing
// unless there is to be a scan.

#include <sys/mman.h>

#include "preload/runtime/hook.h"
#include "preload/scan/allocator.h"
#include "preload/scan/live_blocks.h"
#include "preload/sys/address_table.h"
#include "preload/sys/syscall.h"

namespace layertrace::scan {
namespace {

using Owners = sys::AddressTable<std::uint8_t, 12>;
static_assert(Owners::kStep == sys::kSmallestPage);

constinit Owners owners;
using Map = void*(void*, std::size_t, int, int, int, off_t);
using Unmap = int(void*, std::size_t);
using Remap = void*(void*, std::size_t, std::size_t, int, void*);
constinit Map* real_mmap = nullptr;
constinit Unmap* real_munmap = nullptr;
constinit Remap* real_mremap = nullptr;

// A page is the allocator's only from after it is mapped until before it is unmapped: in doubt, it is a root.
void set_owner(const void* start, std::size_t bytes, PageOwner owner) {
  constexpr std::size_t kLargest = std::size_t{1} << 42U;  // of a length that the kernel has yet to accept
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  const auto value = static_cast<std::uint8_t>(owner);
  for (std::uintptr_t page = sys::round_down_to_page(first); page < first + std::min(bytes, kLargest);
       page += sys::page_bytes()) {
    if (owners[page] != value) owners.set(page, value);
  }
}

bool is_allocator_calling() { return next_allocator() != runtime::c_library() && calling_module() == next_allocator(); }

void* noting_mmap(void* hint, std::size_t length, int protection, int flags, int descriptor, off_t offset) {
  void* address = real_mmap(hint, length, protection, flags, descriptor, offset);
  if (address != MAP_FAILED)
    set_owner(address, length, is_allocator_calling() ? PageOwner::kAllocator : PageOwner::kUnknown);
  return address;
}

int noting_munmap(void* address, std::size_t length) {
  set_owner(address, length, PageOwner::kUnknown);
  return real_munmap(address, length);
}

void* noting_mremap(void* old, std::size_t old_length, std::size_t length, int flags, void* target) {
  set_owner(old, old_length, PageOwner::kUnknown);
  void* address = real_mremap(old, old_length, length, flags, target);
  if (address != MAP_FAILED) set_owner(address, length, PageOwner::kUnknown);
  return address;
}

template <class Function>
void divert(std::string_view name, Function* to, Function*& real) {
  real = reinterpret_cast<Function*>(runtime::NextSymbol::divert(name, reinterpret_cast<void*>(to)));
}

}  // namespace

bool watch_allocator() {
  if (!owners.create()) return false;
  // glibc maps its heaps by calls of its own, and they are recognised by their headers.
  if (next_allocator() == runtime::c_library() || !is_allocator_known()) return true;
  divert("mmap64", noting_mmap, real_mmap);  // the same function, with 64-bit words
  divert("mmap", noting_mmap, real_mmap);
  divert("munmap", noting_munmap, real_munmap);
  divert("mremap", noting_mremap, real_mremap);
  return true;
}

PageOwner owner_of_page(std::uintptr_t address) { return static_cast<PageOwner>(owners[address]); }

// What lies below the break is the allocator's, unless the program took it.

HOOK(void*, sbrk, (std::intptr_t increment)) {
  void* old = REAL(sbrk)(increment);
  if (increment > 0 && old != MAP_FAILED && is_watching() && !is_allocator_calling())
    set_owner(old, increment, PageOwner::kProgram);
  return old;
}

HOOK(int, brk, (char* end)) {
  if (!is_watching()) return REAL(brk)(end);
  const auto* old = reinterpret_cast<const char*>(sys::call(SYS_brk, 0));
  const int result = REAL(brk)(end);
  if (result == 0 && end > old) set_owner(old, end - old, PageOwner::kProgram);
  return result;
}

}  // namespace layertrace::scan
