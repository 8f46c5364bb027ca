#pragma once

#include "preload/stack/module_finder.h"

namespace layertrace::stack {

/// find_module for a glibc before 2.35, whose only interface for it takes the loader's lock. This reads the loader's
/// list without that lock, so it asks the kernel before it follows any pointer that an unload could have left behind.
FoundModule find_in_loader_list(std::uintptr_t address);

}  // namespace layertrace::stack
