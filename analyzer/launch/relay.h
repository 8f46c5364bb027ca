#pragma once

// The traced program gets each signal that is meant for it once, whether that was sent to this process or to both.

#include <csignal>

namespace layertrace::launch {

/// All but those of job control, which must stop this process too, and those of its own faults.
sigset_t signals_to_pass_on();

/// Block those first. Returns the child's wait status.
int relay_signals_until_end(pid_t child);

}  // namespace layertrace::launch
