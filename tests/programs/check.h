#pragma once

#include <stdio.h>
#include <stdlib.h>

// Unlike assert, it stays in an optimised build.
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

// A function that keeps its own frame and its name in stacks.
#define OWN_FRAME __attribute__((noinline))

static inline void check_failed(const char* condition, const char* file, int line) {
  fprintf(stderr, "%s:%d: %s\n", file, line, condition);
  abort();
}

// Keeps the compiler from removing an allocation, or making it a tail call.
static inline void* use(void* block) {
  __asm__ volatile("" : "+r"(block) : : "memory");
  return block;
}
