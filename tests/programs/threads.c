// Many short-lived threads with the least stack that is allowed, one that is named, and one that is cancelled.
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static int ends[2];
static int cleaned_up;

OWN_FRAME void* leave_blocks(void* count) {
  for (long index = 0; index < (long)count; ++index) use(malloc(3));
  return NULL;
}

static void clean_up(void* unused) { cleaned_up = unused == NULL; }

static void* block_in_read(void* unused) {
  char byte = 0;
  free(use(malloc(1)));
  pthread_setname_np(pthread_self(), "reader");
  pthread_cleanup_push(clean_up, unused);
  CHECK(read(ends[0], &byte, 1) == 1);
  pthread_cleanup_pop(0);
  return NULL;
}

int main(void) {
  pthread_attr_t small;
  CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
  pthread_t thread;
  for (long index = 0; index < 1000; ++index) {
    CHECK(pthread_create(&thread, &small, leave_blocks, (void*)(index == 0 ? 20001L : 1L)) == 0);
    pthread_join(thread, NULL);
  }
  void* result = NULL;
  CHECK(pipe(ends) == 0 && pthread_create(&thread, NULL, block_in_read, NULL) == 0);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && cleaned_up);
}
