#pragma once

// `blas_hook NAME` exports NAME. It puts its integer arguments and return address beside those on the stack, and calls
// layertrace_call_blas with layertrace_routine_NAME and their place.

#include <cstddef>

namespace layertrace::engines::blas {
constexpr std::size_t kArgumentRegisters = 6;
}

// Entered with the routine in r11.
asm(R"(
  .pushsection .text
  .type layertrace_enter_blas, @function
layertrace_enter_blas:
  .cfi_startproc
  .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11, %rdi
  mov %rsp, %rsi
  call layertrace_call_blas
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size layertrace_enter_blas, . - layertrace_enter_blas
  .popsection

  .macro blas_hook name
  .pushsection .text
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  lea layertrace_routine_\name(%rip), %r11
  jmp layertrace_enter_blas
  .cfi_endproc
  .size \name, . - \name
  .popsection
  .endm
)");
