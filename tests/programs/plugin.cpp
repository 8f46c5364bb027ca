// Built twice, alike but for one name and one size, so that the second takes the addresses of the first.
#include <stdexcept>

#include "check.h"

extern "C" OWN_FRAME void FUNCTION() { use(new char[BYTES]); }

extern "C" int run_plugin() {
  FUNCTION();
  try {
    try {
      throw std::runtime_error("thrown");
    } catch (...) {
      throw;
    }
  } catch (const std::runtime_error&) {
    return BYTES;
  }
}
