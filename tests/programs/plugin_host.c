// A C program that loads each C++ plugin in turn, by way of its own RUNPATH, while another thread allocates.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

static atomic_int done;

static void* allocate_meanwhile(void* unused) {
  while (!done) free(use(malloc(20)));
  return unused;
}

int main(int count, char** arguments) {
  CHECK(dlerror() == NULL);
  CHECK(dlopen("no such library", RTLD_NOW) == NULL);
  free(use(malloc(1)));
  CHECK(dlerror() != NULL);

  printf("free_sized is %s\n", dlsym(RTLD_DEFAULT, "free_sized") ? "there" : "missing");

  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, allocate_meanwhile, NULL) == 0);
  for (int index = 1; index < count; ++index) {
    void* plugin = dlopen(arguments[index], RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin != NULL);
    printf("%d\n", ((int (*)(void))dlsym(plugin, "run_plugin"))());
    CHECK(dlclose(plugin) == 0);
  }
  done = 1;
  pthread_join(thread, NULL);
}
