#include "analyzer/symbols/stack_merger.h"

#include <fmt/format.h>

#include <vector>

namespace layertrace::symbols {

StackId StackMerger::representative(StackId stack) {
  std::vector<StackId> unknown;
  for (; stack != StackId{} && !stacks_.contains(stack); stack = catalog_[stack].caller) unknown.push_back(stack);
  StackId merged = stack == StackId{} ? stack : stacks_[stack];
  for (; !unknown.empty(); unknown.pop_back()) {
    const StackId inner = unknown.back();
    merged = by_frame_.try_emplace({merged, representative(catalog_[inner].location)}, inner).first->second;
    stacks_[inner] = merged;
  }
  return merged;
}

LocationId StackMerger::representative(LocationId location) {
  if (location == LocationId{}) return location;
  if (const auto known = locations_.find(location); known != locations_.end()) return known->second;
  const std::vector<SourceLine>& lines = symbolizer_.lines_at(location);
  if (lines.empty() || lines.front().line == 0) return locations_[location] = location;
  std::string key = std::to_string(index_of(catalog_[location].module));
  for (const SourceLine& line : lines) key += fmt::format("\n{}\n{}:{}", line.function, line.file, line.line);
  return locations_[location] = by_lines_.try_emplace(std::move(key), location).first->second;
}

}  // namespace layertrace::symbols
