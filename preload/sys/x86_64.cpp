#if defined(__x86_64__)

#include <cpuid.h>

#include <string_view>

#include "preload/sys/syscall.h"

namespace layertrace::sys {

long clone_and_call(long flags, void* stack_top, void* child_tid, void (*enter)()) {
  long result = SYS_clone;
  asm volatile("mov %[tid], %%r10; syscall; test %%rax, %%rax; jnz 1f; call *%%rbx; 1:"
               : "+a"(result)
               : "D"(flags), "S"(stack_top), "b"(enter), [tid] "r"(child_tid)
               : "rcx", "r10", "r11", "memory", "cc");
  return result;
}

// Only where the kernel itself trusts it across cores.
bool prepare_counter() {
  std::array<char, 16> source{};
  const std::size_t size =
      read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source.data(), source.size());
  if (std::string_view(source.data(), size) != "tsc\n") return false;
  constexpr unsigned kHasRdtscp = 1U << 27U;
  std::array<unsigned, 4> registers{};
  __cpuid(0x80000001, registers[0], registers[1], registers[2], registers[3]);
  return (registers[3] & kHasRdtscp) != 0;
}

}  // namespace layertrace::sys

// For SideStack.
asm(R"(
  .pushsection .text
  .globl layertrace_switch_and_call
  .hidden layertrace_switch_and_call
  .type layertrace_switch_and_call, @function
layertrace_switch_and_call:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size layertrace_switch_and_call, . - layertrace_switch_and_call
  .popsection
)");

#endif
