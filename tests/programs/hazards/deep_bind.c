// Blocks cross between the program and a plugin that is bound straight to libc.
#include <dlfcn.h>

#include "check.h"

OWN_FRAME void* allocate_for_plugin(void) { return use(malloc(808)); }

int main(void) {
  void* plugin = dlopen("libplain_plugin.so", RTLD_NOW | RTLD_DEEPBIND);
  CHECK(plugin != NULL);
  void* (*plugin_allocate)(size_t) = (void* (*)(size_t))dlsym(plugin, "plugin_allocate");
  void (*plugin_free)(void*) = (void (*)(void*))dlsym(plugin, "plugin_free");
  void* theirs[100];
  for (int index = 0; index < 100; ++index) theirs[index] = plugin_allocate(800);
  for (int index = 0; index < 100; ++index) plugin_free(allocate_for_plugin());
  for (int index = 0; index < 100; ++index) free(theirs[index]);
}
