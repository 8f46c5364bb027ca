// Defaults for a program that is built with a sanitizer. Its own, and those in its environment, still win.

#include "preload/runtime/hook.h"

namespace layertrace::hooks {

#define DEFAULT(name, text)                             \
  LAYERTRACE_EXPORT const char* name() asm("__" #name); \
  const char* name() { return text; }

// It ends a program whose first library is not its runtime, lest an earlier malloc hide its own. Ours forwards to it.
DEFAULT(asan_default_options, "verify_asan_link_order=0")

// It forgives the loader's blocks by their caller's address, which is now a hook's.
DEFAULT(lsan_default_suppressions, "leak:ld-linux")
DEFAULT(lsan_default_options, "print_suppressions=0")

}  // namespace layertrace::hooks
