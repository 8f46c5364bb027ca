#pragma once

#include <vector>

#include "analyzer/capture/chunk.h"

namespace layertrace::capture {

/// The whole chunks of a flight recorder's file. What lies between them is the remains of older ones, and no damage.
/// If the process may still be overwriting them, their payloads are copied.
std::vector<Chunk> read_ring(const InputFile& file, bool may_be_live);

}  // namespace layertrace::capture
