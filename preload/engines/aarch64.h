#pragma once

#include <cstddef>

namespace layertrace::engines::blas {
constexpr std::size_t kArgumentRegisters = 8;
}

// Entered with the routine in x9, which a linker's veneer leaves alone.
asm(R"(
  .pushsection .text
  .balign 4
  .type layertrace_enter_blas, %function
layertrace_enter_blas:
  .cfi_startproc
  hint #34
  stp x0, x1, [sp, #-80]!
  .cfi_def_cfa_offset 80
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x6, x7, [sp, #48]
  stp x29, x30, [sp, #64]
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  add x29, sp, #64
  mov x0, x9
  mov x1, sp
  bl layertrace_call_blas
  ldp x29, x30, [sp, #64]
  .cfi_restore x29
  .cfi_restore x30
  add sp, sp, #80
  .cfi_def_cfa_offset 0
  ret
  .cfi_endproc
  .size layertrace_enter_blas, . - layertrace_enter_blas
  .popsection

  .macro blas_hook name
  .pushsection .text
  .balign 4
  .globl \name
  .type \name, %function
\name:
  .cfi_startproc
  hint #34
  adrp x9, layertrace_routine_\name
  add x9, x9, :lo12:layertrace_routine_\name
  b layertrace_enter_blas
  .cfi_endproc
  .size \name, . - \name
  .popsection
  .endm
)");
