#pragma once

// The instructions and numbers of x86-64. Include processor.h.

#include <elf.h>
#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace layertrace::sys {

constexpr std::size_t kLargestPage = 4096;
constexpr std::size_t page_bytes() { return kLargestPage; }

constexpr unsigned kAddressBits = 47;     // Linux maps nothing higher unless it is asked to
constexpr std::uintptr_t kRedZone = 128;  // how far below its stack pointer a function may keep things

// The relocations that store a symbol's address.
constexpr unsigned kCallRelocation = R_X86_64_JUMP_SLOT;
constexpr unsigned kTableRelocation = R_X86_64_GLOB_DAT;
constexpr unsigned kDataRelocation = R_X86_64_64;

/// Of posix_spawn. Null if glibc has only one.
constexpr const char* kSpawnVersion = "GLIBC_2.15";

/// Whether a system call closes the descriptor that is its second argument.
constexpr bool replaces_descriptor(long number) { return number == SYS_dup2 || number == SYS_dup3; }

[[gnu::always_inline]] inline long enter_kernel(long number, const std::array<long, 6>& values) {
  const long fourth = values[3];
  const long fifth = values[4];
  const long sixth = values[5];
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(values[0]), "S"(values[1]), "d"(values[2]), "g"(fourth), "g"(fifth), "g"(sixth)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

/// The system call clone, whose child calls `enter` on another stack and must not return from it.
long clone_and_call(long flags, void* stack_top, void* child_tid, void (*enter)());

/// A place in the running function's frame. That of any function which it calls is lower.
[[gnu::always_inline]] inline std::uintptr_t stack_pointer() {
  std::uintptr_t sp = 0;
  asm("mov %%rsp, %0" : "=r"(sp));
  return sp;
}

/// Reads a byte 2 KiB further down the stack.
[[gnu::always_inline]] inline void probe_stack() { asm volatile("cmpb $0, -2048(%%rsp)" : : : "cc"); }

/// Returns whether `read_counter` may be used. It then ticks one to a few times a nanosecond, and alike on every core.
bool prepare_counter();

/// Unlike rdtsc this waits for earlier loads, so a block's free cannot be stamped before its malloc on another core.
[[gnu::always_inline]] inline std::uint64_t read_counter() {
  unsigned core = 0;
  return __builtin_ia32_rdtscp(&core);
}

// These two are assembly, since a compiler turns such a loop into a call of memcpy or memset.

/// The ranges may overlap if `to` is the lower.
[[gnu::always_inline]] inline void copy_upwards(void* to, const void* from, std::size_t size) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

[[gnu::always_inline]] inline void fill_bytes(void* to, int value, std::size_t size) {
  asm volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(value) : "memory");
}

}  // namespace layertrace::sys
