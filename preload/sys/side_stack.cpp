#include "preload/sys/side_stack.h"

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
