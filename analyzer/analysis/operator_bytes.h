#pragma once

// The bytes that one call must read and write, each once, as far as shapes tell. Caches and strides are ignored.

#include "analyzer/derive/library_tracker.h"
#include "analyzer/derive/tensor_text.h"

namespace layertrace::analysis {

/// Of a PyTorch operator, whose trace has only its inputs. Its FLOPs help to tell the size of its result.
std::optional<double> bytes_of_operator(std::string_view name, const std::vector<derive::Argument>& arguments,
                                        std::optional<double> flops);

std::optional<double> bytes_of_library_call(const derive::LibraryOperation& call);

}  // namespace layertrace::analysis
