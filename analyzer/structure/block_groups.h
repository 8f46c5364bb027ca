#pragma once

#include "analyzer/structure/stack.h"

namespace layertrace::structure {

/// Where kinds of block alternate, the repeat is a group of them. Cuts each group into its blocks, and
/// returns those of a typical one.
std::vector<Extent> split_groups(Tokens tokens, Stack& stack);

}  // namespace layertrace::structure
