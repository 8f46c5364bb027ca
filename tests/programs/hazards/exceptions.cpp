// Exceptions and a cancellation pass between libraries, and through hooks.
#include <cxxabi.h>
#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

#include <new>

#include "check.h"

void throw_number(int number);
void exhaust_memory();

namespace {

void* be_cancelled(void* caught) {
  try {
    pthread_cancel(pthread_self());
    read(STDIN_FILENO, caught, 0);
  } catch (abi::__forced_unwind&) {
    *static_cast<bool*>(caught) = true;
    throw;
  }
  return nullptr;
}

OWN_FRAME void rethrow(int number) {
  try {
    throw_number(number);
  } catch (...) {
    throw;
  }
}

// A tracer that patched return addresses, to walk faster, would show here.
OWN_FRAME void keep_return_address() {
  const auto* slot = static_cast<void* volatile*>(__builtin_frame_address(0)) + 1;
  void* const before = *slot;
  for (int round = 0; round < 5000; ++round) free(use(malloc(16)));
  void* frames[2];  // NOLINT(modernize-avoid-c-arrays)
  CHECK(*slot == before && backtrace(frames, 2) == 2 && frames[1] == before);
}

}  // namespace

int main() {
  int sum = 0;
  for (int round = 0; round < 2000; ++round) {
    try {
      rethrow(1);
    } catch (int number) {
      sum += number;
    }
  }
  try {
    exhaust_memory();
  } catch (const std::bad_alloc&) {
    printf("%d, and bad_alloc\n", sum);
  }
  bool caught = false;
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, nullptr, be_cancelled, &caught) == 0 && pthread_join(thread, nullptr) == 0 && caught);
  keep_return_address();
}
