#if defined(__aarch64__)

#include <sys/auxv.h>

#include <atomic>

#include "preload/sys/processor.h"

namespace layertrace::sys {

std::size_t page_bytes() {
  static constinit std::atomic<std::size_t> known = 0;
  if (known.load(std::memory_order_relaxed) == 0) known.store(getauxval(AT_PAGESZ), std::memory_order_relaxed);
  return known.load(std::memory_order_relaxed);
}

// The architecture has every core see one counter. Where a chip's is faulty, Linux traps the instruction and mends it.
bool prepare_counter() {
  constexpr std::uint64_t kGigahertz = 1'000'000'000;
  std::uint64_t hertz = 0;
  asm("mrs %0, cntfrq_el0" : "=r"(hertz));
  if (hertz == 0) return false;  // the firmware has not said
  while (hertz << counter_shift < kGigahertz) ++counter_shift;
  return true;
}

}  // namespace layertrace::sys

static_assert(SYS_clone == 220);

// `hint #34` is `bti c`, where an indirect call may land, in the spelling that every assembler takes.
asm(R"(
  .pushsection .text
  .balign 4
  .globl layertrace_clone_and_call
  .hidden layertrace_clone_and_call
  .type layertrace_clone_and_call, %function
layertrace_clone_and_call:
  .cfi_startproc
  hint #34
  mov x4, x2
  mov x5, x3
  mov x8, #220
  svc #0
  cbz x0, 1f
  ret
1:
  .cfi_undefined x30
  blr x5
  brk #0
  .cfi_endproc
  .size layertrace_clone_and_call, . - layertrace_clone_and_call

  .globl layertrace_switch_and_call
  .hidden layertrace_switch_and_call
  .type layertrace_switch_and_call, %function
layertrace_switch_and_call:
  .cfi_startproc
  hint #34
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size layertrace_switch_and_call, . - layertrace_switch_and_call
  .popsection
)");

#endif
