// A program with malloc built in.
#include <stdio.h>
#include <string.h>

static _Alignas(16) char pool[1 << 20];
static size_t used;

void* malloc(size_t size) { return pool + (used += (size + 15) / 16 * 16) - (size + 15) / 16 * 16; }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* old, size_t size) { return old == NULL ? malloc(size) : memmove(malloc(size), old, size); }
void free(void* block) { (void)block; }

int main(void) { puts(strdup("built in")); }
