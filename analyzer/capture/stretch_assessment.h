#pragma once

#include "analyzer/capture/circumstances.h"

namespace layertrace::capture {

/// Says which part of a program's life a process is, and what was left out of it.
void assess_stretch(const Process& process, const Circumstances& circumstances, Diagnostics& diagnostics);

/// For a capture in which no program has any stretch.
void report_nothing_recorded(Edge cause, Diagnostics& diagnostics);

void report_size_cap(const Circumstances& circumstances, Diagnostics& diagnostics);

}  // namespace layertrace::capture
