#pragma once

// What can be inferred from the name of a kernel or an operator.

#include <optional>
#include <string_view>

#include "analyzer/model/library_events.h"
#include "analyzer/model/operator_class.h"

namespace layertrace::derive {

struct KernelTraits {
  OperatorClass kind = OperatorClass::kOther;
  std::optional<bool> uses_tensor_cores;  // or AMD's matrix cores
  bool is_f64 = false;
};

/// From a name that is mangled or not.
KernelTraits traits_of_kernel(std::string_view name);

/// Whether kernels of the class do little arithmetic on each byte that they read.
bool only_streams(OperatorClass kind);

/// Of an operator whose name has one meaning in PyTorch, ONNX and ggml: aten::addmm, MatMul, MUL_MAT.
std::optional<OperatorClass> class_of_operator(std::string_view name);

OperatorClass class_of(Operation operation);

}  // namespace layertrace::derive
