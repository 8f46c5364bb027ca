// Requests with a leak, and with four things that only look like one. With an argument, they have no ranges.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include "check.h"

enum { kRequests = 100, kSlots = 10 };
static void* cache[kSlots * 3];
static void* ring[kSlots];
static void* pool[kRequests];

OWN_FRAME void leak(void) { use(malloc(300)); }
OWN_FRAME void leak_now_and_then(void) { use(malloc(5000)); }
OWN_FRAME void fill_cache(int request) { cache[request] = use(malloc(700)); }
OWN_FRAME void load_once(void) { use(malloc(1 << 20)); }
OWN_FRAME void fill_pool(int slot) { pool[slot] = use(malloc(40)); }
OWN_FRAME void refresh_pool(int slot) {
  free(pool[slot]);
  pool[slot] = use(malloc(40));
}
OWN_FRAME void replace_oldest(int request) {
  free(ring[request % kSlots]);
  ring[request % kSlots] = use(malloc(900));
}

int main(int count, char** arguments) {
  (void)arguments;
  const int annotated = count == 1;
  load_once();
  for (int slot = 0; slot < kRequests; ++slot) fill_pool(slot);
    // So that each call here is several instructions, as optimisers often make it.
#pragma GCC unroll 4
  for (int request = 0; request < kRequests; ++request) {
    annotated ? nvtxRangePushA("request") : usleep(10000);
    leak();
    if (request % 10 == 0) leak_now_and_then();
    if (request < kSlots * 3) fill_cache(request);
    replace_oldest(request);
    if (request < kRequests - 1) refresh_pool(request);
    if (annotated) nvtxRangePop();
  }
}
