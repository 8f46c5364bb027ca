#pragma once

#include <array>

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

/// For each kind of record, what publishes its events.
class Translators {
 public:
  /// Returns whether all of the row was understood.
  using Translator = bool (*)(schema::Row, const Translation&);

  void add(schema::Kind kind, Translator translator) { by_kind_[index_of(kind)] = translator; }

  /// `Publish` is a lambda that captures nothing, and takes any of the records and a Translation.
  template <class... Records, class Publish>
  void add(Publish /*publish*/) {
    (add(Records::kKind, &translate_as<Records, Publish>), ...);
  }

  /// False for a kind that this build does not know.
  bool translate(schema::Row row, const Translation& to) const {
    const Translator translator = by_kind_[index_of(row.kind())];
    return translator != nullptr && translator(row, to);
  }

 private:
  template <class Record, class Publish>
  static bool translate_as(schema::Row row, const Translation& to) {
    Publish()(row.as<Record>(), to);
    return true;
  }

  std::array<Translator, 256> by_kind_{};
};

/// Those of every subject.
Translators make_translators();

// Each is defined in the file translate_SUBJECT.cpp.
void add_cpu_records(Translators& translators);
void add_cuda_records(Translators& translators);
void add_engine_records(Translators& translators);
void add_file_records(Translators& translators);
void add_io_records(Translators& translators);
void add_library_records(Translators& translators);
void add_memory_records(Translators& translators);
void add_range_records(Translators& translators);
void add_scan_records(Translators& translators);
void add_system_records(Translators& translators);

inline std::optional<std::uint64_t> unless_negative(std::int64_t value) {
  return value < 0 ? std::nullopt : std::optional<std::uint64_t>(value);
}

// Each says so, if the process was to be scanned for leaks, or sampled.
void announce_cpu_sampling(const Definitions& definitions, const EventBus& bus);
void announce_scan(const Definitions& definitions, const EventBus& bus);

}  // namespace layertrace::capture
