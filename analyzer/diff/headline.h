#pragma once

#include "analyzer/diff/conclusions.h"

namespace layertrace::diff {

/// Sets the verdict and the headline from the list. `clause` is of the first thing that changed, if anything did.
void sum_up(const Comparison& comparison, const std::string& clause, Conclusions& conclusions);

}  // namespace layertrace::diff
