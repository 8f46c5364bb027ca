#pragma once

// What the streams themselves say that a capture lacks.

#include <span>

#include "analyzer/capture/circumstances.h"
#include "analyzer/capture/stream.h"
#include "analyzer/model/diagnostics.h"

namespace layertrace::capture {

/// Counts a process's lost events, and says why they were lost and how it ended.
void assess_stream(const Stream& stream, const Definitions& definitions, const Circumstances& circumstances,
                   Process& process, Diagnostics& diagnostics);

void report_damaged_chunk(const Stream& stream, const Chunk& chunk, Diagnostics& diagnostics);
void report_unknown_kind(schema::Kind kind, Diagnostics& diagnostics);
void report_unknown_chunks(std::span<const Chunk> chunks, Diagnostics& diagnostics);

}  // namespace layertrace::capture
