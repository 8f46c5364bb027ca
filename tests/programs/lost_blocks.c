// Blocks that are lost, in functions named lose_*, and blocks that only seem so. The argument names an ending.
#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

typedef struct Node {
  struct Node* volatile next;
} Node;

static void* volatile kept[16];
static _Thread_local void* volatile kept_by_thread;

static inline __attribute__((always_inline)) Node* node(size_t size, Node* next) {
  Node* made = use(malloc(size));
  made->next = next;
  return made;
}

OWN_FRAME void lose_list(void) {
  Node* head = NULL;
  for (int index = 0; index < 10; ++index) head = node(100, head);
}

OWN_FRAME void lose_cycle(void) {
  Node* first = node(200, NULL);
  first->next = node(200, node(200, first));
}

// The dangling pointer leads to free memory, which still holds the only other.
OWN_FRAME void lose_child_of_freed_parent(void) {
  Node* parent = node(64, NULL);
  parent[4].next = node(300, NULL);
  kept[0] = parent;
  free(use(parent));
}

// A new block begins with what an old one held.
OWN_FRAME void lose_under_reused_block(void) {
  Node* old = node(400, NULL);
  old[20].next = node(500, NULL);
  free(use(old));
}
OWN_FRAME void keep_reused_block(void) { kept[1] = use(malloc(400)); }

OWN_FRAME void lose_large(void) {
  Node* large = use(calloc(1, 3 << 20));
  large[100000].next = node(600, NULL);
}

OWN_FRAME void lose_after_moving(void) {
  Node* moved = use(realloc(node(16, node(700, NULL)), 70000));
  CHECK(use(realloc(moved, (size_t)use((void*)(SIZE_MAX / 2)))) == NULL);
}

// glibc's next chunk begins in the last eight bytes of each, and its arena points there.
OWN_FRAME void lose_before_free_memory(void) {
  use(malloc(5000));
  void* gap = use(malloc(5000));
  use(malloc(5000));
  free(gap);
}

OWN_FRAME void lose_odd_sizes(void) {
  use(malloc(0));
  use(malloc(1));
  use(aligned_alloc(4096, 8192));
}

OWN_FRAME void keep_in_many_ways(void) {
  kept[2] = node(24, node(24, node(24, NULL)));
  kept[3] = (char*)node(1000, node(32, NULL)) + 999;
  kept[4] = use(malloc(0));
  kept[5] = realloc(node(8, node(40, NULL)), 1 << 20);
  kept_by_thread = node(48, NULL);
  CHECK(putenv(strdup("LD_PRELOAD=")) == 0);

  Node* arena = mmap(NULL, 1 << 24, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  arena[1 << 20].next = node(56, NULL);
  Node* shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  shared->next = node(72, NULL);
}

// valgrind calls these lost.
OWN_FRAME void keep_in_obscure_ways(void) {
  kept[6] = (void*)((uintptr_t)node(80, NULL) | 0xABCDULL << 48);
  for (int protection = PROT_NONE; protection <= PROT_READ; ++protection) {
    Node* sealed = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sealed->next = node(88, NULL);
    CHECK(mprotect(sealed, 4096, protection) == 0);
  }
  Node* roomy = use(malloc(41));
  roomy[malloc_usable_size(roomy) / sizeof(Node) - 1].next = node(96, NULL);
  kept[7] = roomy;
  ((Node*)sbrk(4096))->next = node(104, NULL);
}

// Never touched, and far too large to read.
OWN_FRAME void reserve_much(void) {
  CHECK(mmap(NULL, 1ULL << 35, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
        MAP_FAILED);
}

OWN_FRAME void lose_in_child(void) { use(malloc(900)); }

static void leave(void) { exit(3); }
static void leave_from_handler(int signal) { exit(3); }  // NOLINT(bugprone-signal-handler)

// The other stack is an array of its caller's, so this frame lies below the stack pointer at exit.
OWN_FRAME void keep_in_suspended_frame(stack_t other, int by_signal) {
  Node* volatile block = node(112, NULL);
  if (by_signal) {
    CHECK(sigaltstack(&other, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave_from_handler, .sa_flags = SA_ONSTACK}, NULL) == 0);
    raise(SIGUSR1);
  }
  ucontext_t here;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = other;
  makecontext(&fiber, leave, 0);
  swapcontext(&here, &fiber);
  use(block);
}

OWN_FRAME void lend_stack(int by_signal) {
  char room[1 << 16] = {0};
  keep_in_suspended_frame((stack_t){.ss_sp = room, .ss_size = sizeof room}, by_signal);
}

OWN_FRAME void keep_in_register(void) {
  register void* block __asm__(PRESERVED_REGISTER) = malloc(120);
  __asm__ volatile("" : : "r"(block));
  void (*volatile end)(int) = exit;
  end(3);
  __asm__ volatile("" : : "r"(block));
}

int main(int count, char** arguments) {
  const char* ending = count > 1 ? arguments[1] : "";
  lose_list();
  lose_cycle();
  lose_under_reused_block();
  keep_reused_block();
  lose_large();
  lose_after_moving();
  lose_odd_sizes();
  keep_in_many_ways();
  lose_child_of_freed_parent();
  lose_before_free_memory();
  if (strcmp(ending, "obscure") == 0) {
    keep_in_obscure_ways();
    reserve_much();
  }
  if (strcmp(ending, "register") == 0) keep_in_register();
  if (strcmp(ending, "fiber") == 0 || strcmp(ending, "handler") == 0) lend_stack(ending[0] == 'h');
  if (strcmp(ending, "fork") == 0) {
    if (fork() == 0) lose_in_child();
    wait(NULL);
  }
  if (strcmp(ending, "_exit") == 0) _exit(3);
  if (strcmp(ending, "kill") == 0) raise(SIGKILL);
  if (strcmp(ending, "deepbind") == 0) {
    void (*allocate)(void) = (void (*)(void))dlsym(dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND), "allocate");
    allocate();
  }
  return 3;
}
