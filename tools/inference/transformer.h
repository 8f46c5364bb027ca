#pragma once

#include <string_view>
#include <vector>

#include "model.h"

namespace inference {

/// Runs a pre-norm decoder over a prompt, and returns the logits for the token after it.
std::vector<float> forward(const Model& model, std::string_view prompt);

}  // namespace inference
