// Every way of naming and ending a range.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nvtx3/nvtx3.hpp>
#include <thread>

#include "check.h"

extern "C" void range_in_library();

struct Engine {
  static constexpr const char* name = "engine";
};

int main() {
  const nvtx3::registered_string_in<Engine> registered("registered");
  printf("a push returns %d\n", nvtxRangePushA("outer"));
  { const nvtx3::scoped_range_in<Engine> range(registered); }
  { const nvtx3::scoped_range range(L"wide \u00e9\u4e16\U0001F600"); }
  nvtxRangePushW(L"direct wide");
  usleep(20000);
  nvtxRangePop();
  range_in_library();
  nvtxMarkA("mark");
  nvtx3::mark_in<Engine>(registered);
  nvtxRangePop();

  const nvtxRangeId_t first = nvtxRangeStartA("in flight");
  const nvtxRangeId_t second = nvtxRangeStartA("in flight");
  std::thread([&] {
    nvtxNameOsThreadA(syscall(SYS_gettid), "a name too long for the kernel");
    nvtxRangeEnd(first);
    nvtxRangeEnd(second);
  }).join();

  fflush(stdout);
  if (fork() == 0) {
    { const nvtx3::scoped_range_in<Engine> range(registered); }
    _exit(0);
  }
  wait(nullptr);
}
