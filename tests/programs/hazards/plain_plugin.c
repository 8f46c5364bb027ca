#include "check.h"

static __thread char storage[3000];

void* plugin_touch(void) { return use(storage); }
OWN_FRAME void* plugin_allocate(size_t size) { return use(malloc(size)); }
void plugin_free(void* block) { free(block); }
