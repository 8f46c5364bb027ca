#pragma once

#include "analyzer/capture/definitions.h"
#include "analyzer/capture/stream_clock.h"
#include "analyzer/model/event_bus.h"

namespace layertrace::capture {

/// Publishes a CallUnfinished for each thread that was in a call when the stream ended.
void announce_unfinished_calls(const Definitions& definitions, StreamClock& clock, const EventBus& bus);

}  // namespace layertrace::capture
