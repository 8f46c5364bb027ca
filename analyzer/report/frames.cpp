#include "analyzer/report/frames.h"

#include <algorithm>

#include "analyzer/model/cuda_names.h"
#include "analyzer/symbols/symbolizer.h"

namespace layertrace::report {

std::vector<Frame> frames_of(StackId stack, const Catalog& catalog, symbols::Symbolizer& symbolizer) {
  std::vector<Frame> frames;
  for (; catalog[stack].location != LocationId{}; stack = catalog[stack].caller) {
    const Location& location = catalog[catalog[stack].location];
    const std::string_view module = catalog[location.module].file_name();
    const std::vector<SourceLine>& lines = symbolizer.lines_at(catalog[stack].location);
    // It is the allocator, as malloc is, and stands in every C++ stack.
    if (frames.empty() && !lines.empty() && lines.back().function.starts_with("operator new") &&
        catalog[stack].caller != StackId{})
      continue;
    if (lines.empty()) frames.push_back({.module = module, .offset = location.offset});
    for (const SourceLine& line : lines)
      frames.push_back({line.function, line.file, line.line, module, location.offset, &line != &lines.back()});
  }
  return frames;
}

std::vector<Frame> frames_of_cuda_call(StackId stack, const Catalog& catalog, symbols::Symbolizer& symbolizer) {
  constexpr std::ptrdiff_t kDeepestRuntime = 16;
  std::vector<Frame> frames = frames_of(stack, catalog, symbolizer);
  std::ptrdiff_t caller = 0;
  for (std::ptrdiff_t at = 0; at + 1 < std::ssize(frames) && at < caller + kDeepestRuntime; ++at) {
    if (passes_on_cuda_call(frames[at].function)) caller = at + 1;
  }
  frames.erase(frames.begin(), frames.begin() + caller);
  return frames;
}

}  // namespace layertrace::report
