// A server that does as it is told: first by its arguments, and then, after "listen", by lines on standard input, each
// of which it answers with its pid. Each order is a word and a number. Talking takes no call that is recorded.
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { kLayers = 4, kMostBlocks = 4096, kThreads = 4 };

static void* volatile held[kMostBlocks];
static void* volatile cache[kMostBlocks];
static long cache_size, leak_bytes, slow_us, served;
static int file;
static char* program;

__attribute__((noinline)) static void hold(long count) {
  for (long index = 0; index < count; ++index) held[index] = malloc(1000);
}

__attribute__((noinline)) static void refresh_cache(long slot) {
  free(cache[slot]);
  cache[slot] = malloc(2000);
}

__attribute__((noinline)) static void leak(void) { held[kMostBlocks - 1] = malloc(leak_bytes); }

static void run_layers(int first, int end) {
  static const char* const kNames[] = {"layer.0", "layer.1", "layer.2", "layer.3"};
  for (int layer = first; layer < end; ++layer) {
    nvtxRangePushA(kNames[layer]);
    void* volatile scratch = malloc(64);
    if (layer == 2 && slow_us != 0) usleep(slow_us);
    free(scratch);
    nvtxRangePop();
  }
}

static void begin_request(void) {
  nvtxRangePushA("request");
  run_layers(0, kLayers / 2);
}

static void finish_request(void) {
  char input[100];
  run_layers(kLayers / 2, kLayers);
  CHECK(pread(file, input, sizeof input, 0) == sizeof input);
  if (cache_size != 0) refresh_cache(served % cache_size);
  if (leak_bytes != 0) leak();
  ++served;
  nvtxRangePop();
}

static void serve(long requests) {
  while (requests-- > 0) {
    begin_request();
    finish_request();
  }
}

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

// Twice `pairs` calls, of sizes that do not compress well.
static void* churn(void* pairs) {
  unsigned long long state = 1;
  for (long left = *(long*)pairs; left > 0; --left) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    void* volatile block = malloc(state >> 48U);
    free(block);
  }
  return NULL;
}

static void churn_on_threads(long pairs) {
  pthread_t threads[kThreads];
  for (int index = 0; index < kThreads; ++index) CHECK(pthread_create(&threads[index], NULL, churn, &pairs) == 0);
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
}

static void serve_in_child(const char* how, char* requests) {
  char* arguments[] = {program, "requests", requests, NULL};
  const int spawns = strcmp(how, "spawn") == 0;
  pid_t child = spawns ? 0 : fork();
  if (spawns) {
    CHECK(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0);
  } else if (child == 0) {
    if (strcmp(how, "exec") == 0) execv(program, arguments);
    serve(strtol(requests, NULL, 10));
    exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void obey(const char* order, char* text) {
  long number = strtol(text, NULL, 10);
  if (strcmp(order, "requests") == 0) serve(number);
  if (strcmp(order, "begin") == 0) begin_request();
  if (strcmp(order, "finish") == 0) finish_request();
  if (strcmp(order, "push") == 0) nvtxRangePushA("serve");
  if (strcmp(order, "pop") == 0) nvtxRangePop();
  if (strcmp(order, "leak") == 0) leak_bytes = number;
  if (strcmp(order, "slow") == 0) slow_us = number;
  if (strcmp(order, "sleep") == 0) usleep(1000 * number);
  if (strcmp(order, "hold") == 0) hold(number);
  if (strcmp(order, "churn") == 0) churn(&number);
  if (strcmp(order, "threads") == 0) churn_on_threads(number);
  if (strcmp(order, "map") == 0) CHECK(*(char*)mmap(NULL, number, PROT_READ, MAP_PRIVATE, file, 0) == 0x7F);
  if (strcmp(order, "fork") == 0 || strcmp(order, "exec") == 0 || strcmp(order, "spawn") == 0)
    serve_in_child(order, text);
  for (long index = 0; strcmp(order, "release") == 0 && index < number; ++index) free(held[index]);
  for (; strcmp(order, "cache") == 0 && cache_size < number; ++cache_size) refresh_cache(cache_size);
  for (const double end = now_ms() + (double)number; strcmp(order, "serve") == 0 && now_ms() < end; usleep(1000))
    serve(1);
}

static void listen_for_orders(void) {
  for (char line[64] = "";;) {
    syscall(SYS_write, 1, line, snprintf(line, sizeof line, "%d\n", getpid()));
    memset(line, 0, sizeof line);
    if (syscall(SYS_read, 0, line, sizeof line - 1) <= 0) return;
    char* space = strchr(line, ' ');
    *space = '\0';
    obey(line, space + 1);
  }
}

int main(int count, char** arguments) {
  program = arguments[0];
  file = open(program, O_RDONLY);
  for (int index = 1; index + 1 < count; index += 2) obey(arguments[index], arguments[index + 1]);
  if (strcmp(arguments[count - 1], "listen") == 0) listen_for_orders();
  return 0;
}
