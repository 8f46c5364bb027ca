#pragma once

#include <span>

#include "analyzer/model/process.h"

namespace layertrace::capture {

/// Variables are inherited, and launchers run under one another, so not every process that has a rank's numbers is that
/// rank. This takes them from those that only launch. The processes are in order of starting.
void settle_ranks(std::span<Process> processes);

}  // namespace layertrace::capture
