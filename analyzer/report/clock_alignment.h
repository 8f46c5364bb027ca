#pragma once

#include "analyzer/model/source.h"

namespace layertrace::report {

/// Where GPUs of several machines ran collectives together, moves the machines' times to agree. That takes one more
/// pass over those processes. Calling it again does nothing.
void align_clocks(Source& source, const Progress& progress);

}  // namespace layertrace::report
