#pragma once

// UnwindRule, Cursor and HOOK_FRAME, for the processor at hand.

#if defined(__aarch64__)
#include "preload/stack/aarch64.h"
#else
#include "preload/stack/x86_64.h"
#endif
