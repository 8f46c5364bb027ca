#pragma once

#include "preload/scan/address_space.h"
#include "preload/scan/stopped_threads.h"

namespace layertrace::scan {

/// The memory that may hold old pointers, but none that the program can use: the shim's records, glibc's heaps, stacks
/// below their pointers, and the stacks of threads that have ended. Sorted and disjoint. In doubt, memory is left out.
List<Range> find_dead_memory(AddressSpace& space, const StoppedThreads& threads, const ExitFrame& exit, bool is_forked);

}  // namespace layertrace::scan
