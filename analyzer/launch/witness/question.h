#pragma once

#include <sys/types.h>

/// Did the witness lately get this signal from this sender? The answer is one byte, 0 or 1.
struct WitnessQuestion {
  int signal;
  pid_t sender;
};
