// Allocates on stacks that lie between guard pages and are then unmapped, and under a frame whose unwind table points
// into a guard page. Bytes wait meanwhile in a pipe on the lowest descriptors.
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

OWN_FRAME void leave_on_fiber(void) {
  for (int index = 0; index < 100; ++index) use(malloc(15));
}

OWN_FRAME void leave_under_bad_frame(void) { use(malloc(1515)); }

void call_with_bad_frame(void* frame, void (*function)(void));
__asm__(".text; call_with_bad_frame: .cfi_startproc\n" CALL_WITH_BAD_FRAME ".cfi_endproc\n");

static char* guard_above;

static void run_fiber(void) {
  leave_on_fiber();
  call_with_bad_frame(guard_above, leave_under_bad_frame);
}

int main(void) {
  const size_t page = getpagesize();
  const size_t stack = 8 * page;
  int ends[2];
  free(use(malloc(1)));
  closefrom(3);
  CHECK(pipe(ends) == 0 && write(ends[1], "waiting", 7) == 7);
  for (volatile int round = 0; round < 50; ++round) {
    char* volatile memory = mmap(NULL, stack + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + page, stack, PROT_READ | PROT_WRITE) == 0);
    guard_above = memory + page + stack;
    static ucontext_t back;
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = memory + page, .ss_size = stack};
    fiber.uc_link = &back;
    makecontext(&fiber, run_fiber, 0);
    CHECK(swapcontext(&back, &fiber) == 0 && munmap(memory, stack + 2 * page) == 0);
  }
  char bytes[16] = {0};
  CHECK(read(ends[0], bytes, sizeof bytes) == 7 && strcmp(bytes, "waiting") == 0);
}
