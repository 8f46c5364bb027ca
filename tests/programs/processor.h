#pragma once

// The instructions that the programs need, for each processor.

#include <sys/syscall.h>

#if defined(__x86_64__)

#define PRESERVED_REGISTER "r13"
#define SYSTEM_CALL_OF_PAUSE SYS_pause

// No hook can see it.
static inline long raw_system_call(long number, long first, long second, long third) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
  return number;
}

// Each counts itself in, and then spins with a block's address in just one register.
#define SPIN_WITH_REGISTER(block, counter) \
  __asm__ volatile("lock incl %1; 1: pause; jmp 1b" : : "r"(block), "m"(counter))
#define SPIN_WITH_VECTOR_REGISTER(block, counter)                                                           \
  __asm__ volatile(                                                                                         \
      "movq %%rax, %%xmm9; .irp r, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d; xor %%\\r, %%\\r; .endr;" \
      "lock incl " #counter "(%%rip); 1: pause; jmp 1b"                                                     \
      :                                                                                                     \
      : "a"(block))

// The body of a function that calls its second argument, and whose table says that the caller's frame is at its first.
#define CALL_WITH_BAD_FRAME "push %rbp; mov %rdi, %rbp; .cfi_def_cfa %rbp, 16; call *%rsi; pop %rbp; ret\n"

// The body of a function whose last instruction is a call.
#define END_WITH_CALL_OF(name) "push %rax; .cfi_adjust_cfa_offset 8; call " #name "\n"
#define ILLEGAL_INSTRUCTION "ud2\n"

// A function that calls its argument: push %rax; call *%rdi; pop %rcx; ret. Then the ends of its CIE and its FDE.
#define GENERATED_CODE 0x50, 0xff, 0xd7, 0x59, 0xc3
#define GENERATED_COMMON_RULES 16, 0x0c, 7, 8, 0x90, 1
#define GENERATED_RULES 0x41, 0x0e, 16

#else

#define PRESERVED_REGISTER "x21"
#define SYSTEM_CALL_OF_PAUSE SYS_ppoll

static inline long raw_system_call(long number, long first, long second, long third) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = first;
  register long x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
}

#define COUNT_AND_SPIN "0: ldxr w9, [%1]; add w9, w9, #1; stxr w10, w9, [%1]; cbnz w10, 0b; 1: yield; b 1b"
#define SPIN_WITH_REGISTER(block, counter) __asm__ volatile(COUNT_AND_SPIN : : "r"(block), "r"(&counter) : "x9", "x10")
#define SPIN_WITH_VECTOR_REGISTER(block, counter)                                                                 \
  register void* x0 __asm__("x0") = block;                                                                        \
  register volatile int* x20 __asm__("x20") = &counter;                                                           \
  __asm__ volatile(                                                                                               \
      "fmov d17, x0; .irp r, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; mov x\\r, #0; .endr;" COUNT_AND_SPIN \
      :                                                                                                           \
      : "r"(x0), "r"(x20))

#define CALL_WITH_BAD_FRAME                                                                    \
  "stp x29, x30, [sp, #-16]!; mov x29, x0; .cfi_def_cfa x29, 16; .cfi_offset x30, -8; blr x1;" \
  "ldp x29, x30, [sp], #16; ret\n"

#define END_WITH_CALL_OF(name) "str x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16; bl " #name "\n"
#define ILLEGAL_INSTRUCTION "udf #0\n"

// str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret
#define GENERATED_CODE 0xfe, 0x0f, 0x1f, 0xf8, 0x00, 0x00, 0x3f, 0xd6, 0xfe, 0x07, 0x41, 0xf8, 0xc0, 0x03, 0x5f, 0xd6
#define GENERATED_COMMON_RULES 30, 0x0c, 31, 0
#define GENERATED_RULES 0x44, 0x0e, 16, 0x9e, 2

#endif
