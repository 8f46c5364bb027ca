#pragma once

// What the tables of raw events share. Each takes an event if the report's tables do, so that their sums agree.

#include <memory>

#include "analyzer/analysis/memory_places.h"
#include "analyzer/query/row_writer.h"
#include "analyzer/query/wanted.h"

namespace layertrace::symbols {
class Symbolizer;
}

namespace layertrace::query {

/// What the id in a cell stands for.
enum class Key { kNone, kName, kKernel, kLayer, kStack, kSite, kCudaStack, kCudaSite };

template <class Id>
Cell key_of(Id id) {
  return id == Id{} ? Cell() : Cell(index_of(id));
}

template <class Event>
struct EventColumn {
  std::string_view name;
  Unit unit;
  std::string_view description;
  std::function<Cell(const Event&)> value;
  Key key = Key::kNone;
};

/// Where in a run an event belongs.
struct Place {
  std::optional<std::int64_t> tid;
  std::optional<std::size_t> step;
  derive::RangeNodeId layer{};
};

/// Adds a row. False if the table is not wanted.
template <class Event>
struct Sink {
  using Add = std::function<void(const Event&, const Place&)>;

  explicit operator bool() const { return add != nullptr; }
  void operator()(const Event& event, const Place& place) const { (*add)(event, place); }

  const Add* add = nullptr;
};

/// Listens to a source as it is played, and writes the wanted tables of events to a sink.
class EventLog {
 public:
  struct Target {
    TableSink* sink = nullptr;
    Wanted wanted;
    symbols::Symbolizer* symbolizer = nullptr;
    Lookup layer_path;  // by RangeNodeId, for a sink that cannot wait for finish
  };

  EventLog(const analysis::Context& context, Target target);
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;

  /// Every table of events, wanted or not, with no rows.
  const Tables& described() const { return described_; }

  /// Once the layers have their paths.
  void finish();

  /// Declares a table, which also gets the columns of a Place.
  template <class Event>
  Sink<Event> open(std::string_view name, std::string_view description, std::vector<EventColumn<Event>> columns) {
    std::vector<std::pair<Column, Key>> declared;
    declared.reserve(columns.size());
    for (const EventColumn<Event>& column : columns)
      declared.push_back({{column.name, column.unit, column.description}, column.key});
    const Opened opened = open_table(name, description, std::move(declared));
    if (opened.writer == nullptr) return {};
    auto* add = keep<typename Sink<Event>::Add>();
    *add = [this, opened, columns = std::move(columns)](const Event& event, const Place& place) {
      for (const std::size_t index : opened.kept)
        opened.writer->add(index < columns.size() ? columns[index].value(event)
                                                  : cell_of(place, index - columns.size()));
      opened.writer->end_row();
    };
    return {add};
  }

  /// Makes something that lasts as long as the log does, for a table's listeners to share.
  template <class State, class... Arguments>
  State* keep(const Arguments&... arguments) {
    return static_cast<State*>(kept_.emplace_back(std::make_shared<State>(arguments...)).get());
  }

  const analysis::Context& context() const { return context_; }
  const Process& process() const { return places_.process(); }
  const derive::Steps& steps() const { return steps_; }

  std::optional<std::int64_t> tid_of(std::optional<ThreadId> thread) const;

  /// For something that happens now. A helper thread is in the step that is under way, as in the tables of memory.
  Place place_now(Nanos time, std::optional<ThreadId> thread);

  /// For a call that began at `start`, in the step to which a launch by it would belong.
  Place place_call(Nanos start, ThreadId thread) const;

 private:
  struct Opened {
    RowWriter* writer = nullptr;
    std::vector<std::size_t> kept;
  };

  Opened open_table(std::string_view name, std::string_view description, std::vector<std::pair<Column, Key>> columns);
  Cell cell_of(const Place& place, std::size_t column);
  Lookup lookup_for(Key key) const;

  analysis::Context context_;
  Target target_;
  Tables described_;
  std::vector<std::shared_ptr<void>> kept_;
  analysis::MemoryPlaces places_{context_};
  derive::Steps steps_;
  std::shared_ptr<std::vector<Cell>> paths_ = std::make_shared<std::vector<Cell>>();  // by RangeNodeId
};

// Each is defined in the file of its name.
void add_host_events(EventLog& log);
void add_range_events(EventLog& log);
void add_cuda_events(EventLog& log);

}  // namespace layertrace::query
