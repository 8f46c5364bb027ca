// many WAY COUNT: that many threads at once, short-lived threads, children, or loads of a plugin beside threads that
// allocate. Each leaves one block. The file `peak` gets the most resident memory of the process, in KiB.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { kBatch = 8, kSlots = 64 };
static _Atomic(void*) slots[kSlots];
static pthread_barrier_t all_alive;
static atomic_int done;
static long count;

OWN_FRAME void leave_block(void) { use(malloc(40)); }

// Other threads free what this one allocates.
static void trade_blocks(int rounds) {
  for (int round = 0; round < rounds; ++round) free(atomic_exchange(&slots[round % kSlots], malloc(24 + round % 200)));
}

static void* live_together(void* unused) {
  leave_block();
  pthread_barrier_wait(&all_alive);
  trade_blocks(2000);
  return unused;
}

static void* live_briefly(void* unused) {
  leave_block();
  trade_blocks(20);
  return unused;
}

static void* trade_until_done(void* unused) {
  while (!done) trade_blocks(100);
  return unused;
}

static void* load_plugins(void* name) {
  for (long round = 0; round < count / 2; ++round) {
    void* plugin = dlopen(name, RTLD_NOW);
    CHECK(plugin != NULL && ((void* (*)(size_t))dlsym(plugin, "plugin_allocate"))(40) && dlclose(plugin) == 0);
  }
  return NULL;
}

static void* load_or_trade(void* index) {
  if ((long)index >= 2) return trade_until_done(NULL);
  return load_plugins("libplain_plugin.so");
}

static void run_threads(long number, void* (*work)(void*)) {
  pthread_t* threads = calloc(number, sizeof *threads);
  for (long index = 0; index < number; ++index) CHECK(pthread_create(&threads[index], NULL, work, (void*)index) == 0);
  for (long index = 0; index < number; ++index) {
    CHECK(pthread_join(threads[index], NULL) == 0);
    done = index >= 1;
  }
  free(threads);
}

static void run_children(char* self) {
  for (int child = 0; child < kBatch; ++child) {
    if (fork() != 0) continue;
    if (child % 2 == 0) execl(self, self, "child", "1", NULL);
    live_briefly(NULL);
    _exit(0);
  }
  for (int child = 0, status = -1; child < kBatch; ++child) CHECK(wait(&status) > 0 && status == 0);
}

static void write_peak(void) {
  char line[100];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) != NULL && strncmp(line, "VmHWM:", 6) != 0) {
  }
  fprintf(fopen("peak", "w"), "%ld", strtol(line + 6, NULL, 10));
}

int main(int argument_count, char** arguments) {
  const char* way = arguments[1];
  count = strtol(arguments[2], NULL, 10);
  if (strcmp(way, "child") == 0) return live_briefly(NULL) != NULL;
  CHECK(pthread_barrier_init(&all_alive, NULL, count) == 0);
  if (strcmp(way, "threads") == 0) run_threads(count, live_together);
  if (strcmp(way, "loads") == 0) run_threads(4, load_or_trade);
  for (long started = 0; started < count; started += kBatch) {
    if (strcmp(way, "brief_threads") == 0) run_threads(kBatch, live_briefly);
    if (strcmp(way, "children") == 0) run_children(arguments[0]);
  }
  for (int index = 0; index < kSlots; ++index) free(slots[index]);
  write_peak();
}
