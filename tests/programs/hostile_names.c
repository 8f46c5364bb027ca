// Uses each argument as the name of a thread, a domain, a range, a mark and a file, and leaks a block in each range.
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"

// The test renames it.
OWN_FRAME void allocate(void) { use(malloc(100000)); }

static void* name_everything(void* name) {
  prctl(PR_SET_NAME, name);
  const nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                       .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                       .message.ascii = name};
  nvtxDomainHandle_t domain = nvtxDomainCreateA(name);
  nvtxDomainRangePushEx(domain, &range);
  nvtxMarkA(name);
  const int file = open(name, O_WRONLY | O_CREAT, 0600);
  CHECK(write(file, "x", 1) == 1);
  close(file);
  allocate();
  nvtxDomainRangePop(domain);
  return NULL;
}

int main(int count, char** arguments) {
  for (int index = 1; index < count; ++index) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, name_everything, arguments[index]) == 0);
    pthread_join(thread, NULL);
  }
}
