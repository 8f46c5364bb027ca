// Threads use the thread-locals of modules that come and go, which makes the loader allocate and free on first use,
// and go on allocating in their last destructors. The arguments are copies of one plugin.
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"

enum { kRounds = 5, kMost = 64 };
static void* plugins[kMost];
static int plugin_count;
static pthread_key_t key;
static pthread_barrier_t turn;

// glibc calls it four times.
OWN_FRAME void leave_in_teardown(void* value) {
  use(malloc(303));
  pthread_setspecific(key, value);
}

static void* touch_all(void* unused) {
  pthread_setspecific(key, &key);
  for (int round = 0; round < kRounds; ++round) {
    pthread_barrier_wait(&turn);
    for (int index = 0; index < plugin_count; ++index) ((void* (*)(void))dlsym(plugins[index], "plugin_touch"))();
    pthread_barrier_wait(&turn);
  }
  return unused;
}

int main(int count, char** arguments) {
  plugin_count = count - 1;
  pthread_t thread;
  CHECK(plugin_count <= kMost && pthread_key_create(&key, leave_in_teardown) == 0);
  CHECK(pthread_barrier_init(&turn, NULL, 2) == 0 && pthread_create(&thread, NULL, touch_all, NULL) == 0);
  for (int round = 0; round < kRounds; ++round) {
    for (int index = 0; index < plugin_count; ++index) CHECK(plugins[index] = dlopen(arguments[index + 1], RTLD_NOW));
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    for (int index = 0; index < plugin_count; ++index) CHECK(dlclose(plugins[index]) == 0);
  }
  pthread_join(thread, NULL);
}
