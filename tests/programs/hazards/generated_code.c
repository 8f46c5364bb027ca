// As a JIT does: registers an unwind table with libgcc, which then allocates under its lock, and calls out of the code.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

#include "check.h"
#include "processor.h"

void __register_frame(void* table);    // NOLINT(bugprone-reserved-identifier)
void __deregister_frame(void* table);  // NOLINT(bugprone-reserved-identifier)

static const unsigned char kCode[] = {GENERATED_CODE};

static struct __attribute__((packed, aligned(8))) {
  unsigned char common[24];
  uint32_t length, to_common;
  uint64_t start, size;
  unsigned char rules[8];
  uint32_t end;
} table = {
    {20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, GENERATED_COMMON_RULES}, 28, 28, 0, sizeof kCode, {GENERATED_RULES}, 0};

static _Unwind_Reason_Code count_frame(struct _Unwind_Context* context, void* frames) {
  ++*(int*)frames;
  return _URC_NO_REASON;
}

OWN_FRAME void leave_under_generated_code(void) {
  int frames = 0;
  _Unwind_Backtrace(count_frame, &frames);
  CHECK(frames > 3);
  use(malloc(1414));
}

int main(void) {
  void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, kCode, sizeof kCode);
  CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
  __builtin___clear_cache(code, (char*)code + sizeof kCode);
  table.start = (uintptr_t)code;
  for (int round = 0; round < 10; ++round) {
    __register_frame(&table);
    ((void (*)(void (*)(void)))code)(leave_under_generated_code);
    __deregister_frame(&table);
  }
}
