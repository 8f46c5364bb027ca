#pragma once

// What differs by processor is in files named x86_64 and aarch64, in the folder that needs it. Each pair gives the same
// names; the x86-64 file says what they mean, and the other what is different.

#if defined(__x86_64__) && defined(__LP64__)
#include "preload/sys/x86_64.h"
#elif defined(__AARCH64EL__) && defined(__LP64__)
#include "preload/sys/aarch64.h"
#else
#error "The shim runs on x86-64 and aarch64 only. Build the analyzer alone with -DLAYERTRACE_SHIM=OFF."
#endif
