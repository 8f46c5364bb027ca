// Its constructor runs before the shim's, and is this module's one chance to find a tool.
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;

__attribute__((constructor)) static void make_domain(void) { domain = nvtxDomainCreateA("library"); }

void range_in_library(void) {
  const nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                            .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                            .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                            .message.ascii = "from a library"};
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxDomainRangePop(domain);
}
