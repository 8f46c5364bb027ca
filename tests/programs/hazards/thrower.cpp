#include <cstdint>

#include "check.h"

struct Unwound {
  ~Unwound() { free(use(malloc(12))); }
};

void throw_number(int number) {
  const Unwound unwound;
  throw number;
}

void exhaust_memory() {
  const Unwound unwound;
  const volatile std::size_t huge = SIZE_MAX / 4;
  use(operator new(huge));
}
