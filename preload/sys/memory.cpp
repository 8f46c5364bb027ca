#include "preload/sys/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>

#include "preload/sys/syscall.h"

namespace layertrace::sys {
namespace {

// What does not fit is scanned, which can only hide a leak.
constinit std::array<Extent, 16384> unscanned{};
constinit std::atomic<std::size_t> unscanned_count = 0;

}  // namespace

void* map_memory(std::size_t bytes) {
  const long address =
      call(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  // These tables are sparse: one huge page would cost more than all that is used of them.
  if (bytes >= 2U << 20U) call(SYS_madvise, address, bytes, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(address);
}

void unmap_memory(void* memory, std::size_t bytes) { call(SYS_munmap, memory, bytes); }

void replace_with_private_memory(void* memory, std::size_t bytes) {
  call(SYS_mmap, memory, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void populate_memory(void* memory, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += kSmallestPage) static_cast<volatile char*>(memory)[at] = 0;
}

void discard_memory(void* memory, std::size_t bytes) {
  if (call(SYS_madvise, memory, bytes, MADV_DONTNEED) == 0) return;
  // Locked memory cannot be discarded. Other threads may be reading it.
  for (auto& word : std::span(static_cast<std::uint64_t*>(memory), bytes / sizeof(std::uint64_t))) {
    __atomic_store_n(&word, 0, __ATOMIC_RELAXED);
  }
}

bool protect_memory(const void* memory, std::size_t bytes, int protection) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t page = round_down_to_page(address);
  return call(SYS_mprotect, page, address + bytes - page, protection) == 0;
}

void keep_from_scan(const void* memory, std::size_t bytes) {
  if (memory == nullptr) return;
  const std::size_t index = unscanned_count++;
  if (index >= unscanned.size()) return;
  unscanned[index].start = reinterpret_cast<std::uintptr_t>(memory);
  __atomic_store_n(&unscanned[index].bytes, bytes, __ATOMIC_RELEASE);
}

std::span<const Extent> memory_kept_from_scan() {
  return std::span(unscanned).first(std::min(unscanned_count.load(), unscanned.size()));
}

bool is_readable(std::uintptr_t address) {
  // The kernel copies the signal set in before it rejects the invalid `how`, so this call changes nothing.
  return address != 0 && call(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(std::uint64_t)) == -EINVAL;
}

bool is_readable(std::uintptr_t address, std::size_t bytes) {
  const std::uintptr_t end = address + bytes;
  for (std::uintptr_t page = address / kSmallestPage * kSmallestPage; page < end; page += kSmallestPage) {
    if (!is_readable(page)) return false;
  }
  return address < end;
}

std::string_view readable_text(const char* text) {
  const auto start = reinterpret_cast<std::uintptr_t>(text);
  std::size_t size = 0;
  for (; size < PATH_MAX; ++size) {
    const bool is_new_page = size == 0 || (start + size) % kSmallestPage == 0;
    if (is_new_page && !is_readable((start + size) / kSmallestPage * kSmallestPage)) return {};
    if (*reinterpret_cast<const char*>(start + size) == '\0') break;
  }
  return {text, size};
}

}  // namespace layertrace::sys
