#pragma once

#include <span>

#include "analyzer/capture/definitions.h"

namespace layertrace::capture {

/// Joins each exec to the program that followed it, and names the programs that ran without the shim.
/// Both spans are in order of starting.
void assess_process_tree(std::span<Process> processes, std::span<const Definitions> definitions,
                         Diagnostics& diagnostics);

}  // namespace layertrace::capture
