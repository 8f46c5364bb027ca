#pragma once

// `jumping_hook NAME` exports NAME. It calls layertrace_before_NAME with its arguments, and jumps to what that returns.
asm(R"(
  .macro jumping_hook name
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  .irp saved, rax, rdi, rsi, rdx, rcx, r8, r9
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  call layertrace_before_\name
  mov %rax, %r11
  .irp saved, r9, r8, rcx, rdx, rsi, rdi, rax
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size \name, . - \name
  .endm
)");
