#pragma once

#include <vector>

#include "analyzer/model/catalog.h"
#include "analyzer/table/cell.h"

namespace layertrace::symbols {
class Symbolizer;
}

namespace layertrace::report {

/// A stack as it is shown: innermost first, with inlined calls, and without the allocator's own frames.
std::vector<Frame> frames_of(StackId stack, const Catalog& catalog, symbols::Symbolizer& symbolizer);

/// The same for a CUDA call. A static runtime is part of the program's module, so its frames are known only by name.
std::vector<Frame> frames_of_cuda_call(StackId stack, const Catalog& catalog, symbols::Symbolizer& symbolizer);

}  // namespace layertrace::report
