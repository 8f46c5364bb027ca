#pragma once

// The instructions and numbers of aarch64. Include processor.h.

#include <elf.h>
#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace layertrace::sys {

/// A kernel is built for pages of 4, 16 or 64 KiB.
constexpr std::size_t kLargestPage = 64U << 10U;
std::size_t page_bytes();

constexpr unsigned kAddressBits = 48;
constexpr std::uintptr_t kRedZone = 0;

constexpr unsigned kCallRelocation = R_AARCH64_JUMP_SLOT;
constexpr unsigned kTableRelocation = R_AARCH64_GLOB_DAT;
constexpr unsigned kDataRelocation = R_AARCH64_ABS64;

constexpr const char* kSpawnVersion = nullptr;

constexpr bool replaces_descriptor(long number) { return number == SYS_dup3; }

[[gnu::always_inline]] inline long enter_kernel(long number, const std::array<long, 6>& values) {
  // First, since a call between the assignments below would overwrite their registers.
  const auto [first, second, third, fourth, fifth, sixth] = values;
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  register long x4 asm("x4") = fifth;
  register long x5 asm("x5") = sixth;
  asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

long clone_and_call(long flags, void* stack_top, void* child_tid, void (*enter)()) asm("layertrace_clone_and_call");

/// A call pushes nothing, so until a function has made its frame, sp itself is no lower than its caller's.
[[gnu::always_inline]] inline std::uintptr_t stack_pointer() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

[[gnu::always_inline]] inline void probe_stack() { asm volatile("sub x16, sp, #2048; ldrb wzr, [x16]" : : : "x16"); }

/// The counter runs at anything from 1 MHz to 1 GHz, and is shifted by this to run at 1 to 2 GHz.
inline constinit unsigned counter_shift = 0;

bool prepare_counter();

/// The counter may stand still for longer than it takes to hand a block to another core. So this returns only when its
/// reading has passed, and what any thread does because of what follows gets a later one.
[[gnu::always_inline]] inline std::uint64_t read_counter() {
  std::uint64_t reading = 0;
  std::uint64_t later = 0;
  asm volatile("isb; mrs %0, cntvct_el0; 1: mrs %1, cntvct_el0; cmp %0, %1; b.eq 1b"
               : "=&r"(reading), "=&r"(later)
               :
               : "cc", "memory");
  return reading << counter_shift;
}

[[gnu::always_inline]] inline void copy_upwards(void* to, const void* from, std::size_t size) {
  for (; size >= 32; size -= 32)
    asm volatile("ldp q0, q1, [%1], #32; stp q0, q1, [%0], #32" : "+r"(to), "+r"(from) : : "v0", "v1", "memory");
  for (; size >= 8; size -= 8)
    asm volatile("ldr d0, [%1], #8; str d0, [%0], #8" : "+r"(to), "+r"(from) : : "v0", "memory");
  for (; size > 0; --size) asm volatile("ldr b0, [%1], #1; str b0, [%0], #1" : "+r"(to), "+r"(from) : : "v0", "memory");
}

[[gnu::always_inline]] inline void fill_bytes(void* to, int value, std::size_t size) {
  const std::uint64_t word = static_cast<std::uint8_t>(value) * 0x0101010101010101ULL;
  for (; size >= 16; size -= 16) asm volatile("stp %1, %1, [%0], #16" : "+&r"(to) : "r"(word) : "memory");
  for (; size > 0; --size) asm volatile("strb %w1, [%0], #1" : "+&r"(to) : "r"(word) : "memory");
}

}  // namespace layertrace::sys
