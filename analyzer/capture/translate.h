#pragma once

#include "analyzer/capture/definitions.h"
#include "analyzer/capture/stream_clock.h"
#include "analyzer/model/event_bus.h"
#include "analyzer/model/events.h"

namespace layertrace::onnx {
class Player;
}

namespace layertrace::capture {

/// Reads or writes that the program's libraries made for the recorder, and that the kernel counts as the process's.
struct ToolCalls {
  std::int64_t calls = 0;
  std::int64_t bytes = 0;
};

/// What is needed to turn one row into events.
struct Translation {
  Moment moment;
  const Definitions& ids;
  const StreamClock& clock;
  const EventBus& bus;
  bool for_tool = false;  // the thread is working for the recorder
  onnx::Player* onnx = nullptr;
  ToolCalls tool_reads{};  // so far
  ToolCalls tool_writes{};

  // A mapping is recorded if either subject is.
  bool shows_mappings = true;
  bool shows_files = true;

  std::uint64_t heap_sample_bytes = 0;
};

/// Publishes a row's events. False for a kind that this build does not know.
bool translate(schema::Row row, const Translation& translation);

// The same, for one subject each.
bool translate_scan_record(schema::Row row, const Translation& to);
bool translate_cpu_record(schema::Row row, const Translation& to);
bool translate_cuda_record(schema::Row row, const Translation& to);
bool translate_engine_record(schema::Row row, const Translation& to);
bool translate_io_record(schema::Row row, const Translation& to);
bool translate_library_record(schema::Row row, const Translation& to);
bool translate_system_record(schema::Row row, const Translation& to);

// Each says so, if the process was to be scanned for leaks, or sampled.
void announce_cpu_sampling(const Definitions& definitions, const EventBus& bus);
void announce_scan(const Definitions& definitions, const EventBus& bus);

}  // namespace layertrace::capture
