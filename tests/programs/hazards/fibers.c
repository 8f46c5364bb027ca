// Allocates on stacks that lie between guard pages and are then unmapped, and under a frame whose unwind table points
// into a guard page. Bytes wait meanwhile in a pipe on the lowest descriptors.
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

enum { kPage = 4096, kStack = 8 * kPage };

OWN_FRAME void leave_on_fiber(void) {
  for (int index = 0; index < 100; ++index) use(malloc(15));
}

OWN_FRAME void leave_under_bad_frame(void) { use(malloc(1515)); }

// Its table says that the caller's frame is at the first argument.
void call_with_bad_frame(void* frame, void (*function)(void));
__asm__(
    ".text\n"
    "call_with_bad_frame:\n"
    ".cfi_startproc\n"
    "push %rbp\n"
    "mov %rdi, %rbp\n"
    ".cfi_def_cfa %rbp, 16\n"
    "call *%rsi\n"
    "pop %rbp\n"
    "ret\n"
    ".cfi_endproc\n");

static char* guard_above;

static void run_fiber(void) {
  leave_on_fiber();
  call_with_bad_frame(guard_above, leave_under_bad_frame);
}

int main(void) {
  int ends[2];
  free(use(malloc(1)));
  closefrom(3);
  CHECK(pipe(ends) == 0 && write(ends[1], "waiting", 7) == 7);
  for (volatile int round = 0; round < 50; ++round) {
    char* volatile memory = mmap(NULL, kStack + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + kPage, kStack, PROT_READ | PROT_WRITE) == 0);
    guard_above = memory + kPage + kStack;
    static ucontext_t back;
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = memory + kPage, .ss_size = kStack};
    fiber.uc_link = &back;
    makecontext(&fiber, run_fiber, 0);
    CHECK(swapcontext(&back, &fiber) == 0 && munmap(memory, kStack + 2 * kPage) == 0);
  }
  char bytes[16] = {0};
  CHECK(read(ends[0], bytes, sizeof bytes) == 7 && strcmp(bytes, "waiting") == 0);
}
