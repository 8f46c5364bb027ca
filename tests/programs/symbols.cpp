// Leaves blocks from functions that are exported, local and inlined. The tests build it in many ways.
#include "check.h"

#ifndef LOCAL_NAME
#define LOCAL_NAME local_function
#endif

namespace engine {

OWN_FRAME void exported_function(int size) { use(malloc(size)); }

__attribute__((always_inline)) static inline void inlined_function() {
  use(malloc(503));  // the inlined line
}

OWN_FRAME static void LOCAL_NAME() {
  use(malloc(502));
  inlined_function();  // the calling line
}

}  // namespace engine

int main() {
  engine::exported_function(501);
  engine::LOCAL_NAME();
}
