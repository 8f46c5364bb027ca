// N rounds of six allocations through C++'s operators, all freed; three blocks left; and if asked, a bad_alloc.
#include <cstdint>
#include <new>
#include <string>

#include "check.h"

constexpr std::align_val_t kAlignment{128};

OWN_FRAME void leave_blocks() {
  use(new char[2001]);
  use(operator new(2048, kAlignment));
  use(operator new(2003, std::nothrow));
}

int main(int count, char** arguments) {
  for (int round = std::stoi(arguments[1]); round > 0; --round) {
    operator delete(use(operator new(8)));
    operator delete[](use(operator new[](8)));
    delete static_cast<std::uint64_t*>(use(new std::uint64_t));
    operator delete(use(operator new(8, std::nothrow)), std::nothrow);
    operator delete(use(operator new(128, kAlignment)), kAlignment);
    operator delete[](use(operator new[](128, kAlignment, std::nothrow)), kAlignment, std::nothrow);
  }
  std::set_new_handler([] { throw std::bad_alloc(); });
  try {
    volatile std::size_t huge = SIZE_MAX / 4;
    if (count > 2) use(operator new(huge));
  } catch (const std::bad_alloc&) {
    puts("caught");
  }
  leave_blocks();
}
