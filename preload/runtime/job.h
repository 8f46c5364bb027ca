#pragma once

// A process's rank, and the state of its machine's clock. Of the environment, only a launcher's numbers are kept.

#include <string_view>

#include "preload/record/dictionary.h"

namespace layertrace::runtime {

/// Call once, as the first session starts. A forked child keeps the answers.
void learn_job();

void define_job(record::Dictionary::Writer& writer);

/// Call after the program has set a variable, as workers do that are given their rank by a function's argument.
void after_setting_variable(std::string_view name);

}  // namespace layertrace::runtime
