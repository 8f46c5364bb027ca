#pragma once

// The analyses that are also run alone, by readers that need few tables or none.

#include "analyzer/analysis/analysis.h"

namespace layertrace::analysis {

/// It publishes each layer's path.
std::unique_ptr<Analysis> make_layers(const Context& context);

/// It alone can tell that GPU records are missing.
std::unique_ptr<Analysis> make_gpu_coverage(const Context& context);

/// As it finishes it publishes how the ranks' clocks compare.
std::unique_ptr<Analysis> make_collective_calls(const Context& context);

// What profiles are made from.
std::unique_ptr<Analysis> make_memory(const Context& context);
std::unique_ptr<Analysis> make_leaks(const Context& context);
std::unique_ptr<Analysis> make_cpu(const Context& context);

}  // namespace layertrace::analysis
