#include "analyzer/query/event_log.h"

#include "analyzer/model/demangle.h"
#include "analyzer/report/frames.h"

namespace layertrace::query {
namespace {

enum PlaceColumn : std::size_t { kStep, kLayer, kPid, kTid, kRank };

constexpr std::array<Column, 5> kPlaceColumns{{
    {"step", Unit::kId, "The index of its step, among its process's. Null outside any."},
    {"layer", Unit::kText, "The path of the innermost layer that it is in."},
    {"pid", Unit::kId, "Its process."},
    {"tid", Unit::kId, "Its thread."},
    {"rank", Unit::kId, "The process's rank in a distributed job."},
}};

}  // namespace

EventLog::EventLog(const analysis::Context& context, Target target) : context_(context), target_(std::move(target)) {
  context.bus.on<derive::Steps>([this](const derive::Steps& steps) { steps_ = steps; });
  add_host_events(*this);
  add_range_events(*this);
  add_cuda_events(*this);
}

EventLog::Opened EventLog::open_table(std::string_view name, std::string_view description,
                                      std::vector<std::pair<Column, Key>> columns) {
  for (const Column& column : kPlaceColumns)
    columns.emplace_back(column, &column == &kPlaceColumns[kLayer] ? Key::kLayer : Key::kNone);
  Table& table = described_.emplace_back(Table{name, description});
  for (const auto& [column, key] : columns) table.columns.push_back(column);
  const auto wanted = target_.wanted.find(name);
  if (wanted == target_.wanted.end()) return {};

  Opened opened;
  std::vector<StoredColumn> stored;
  for (const auto& [column, key] : columns) {
    if (wanted->second.contains(column.name)) opened.kept.push_back(stored.size());
    stored.push_back({column, wanted->second.contains(column.name), lookup_for(key)});
  }
  opened.writer = &target_.sink->add_table(name, stored);
  return opened;
}

Cell EventLog::cell_of(const Place& place, std::size_t column) {
  switch (column) {
    case kStep: return place.step;
    case kLayer:
      if (paths_->size() <= index_of(place.layer)) paths_->resize(index_of(place.layer) + 1);
      return key_of(place.layer);
    case kPid: return process().pid;
    case kTid: return place.tid;
    default: return process().rank;
  }
}

void EventLog::finish() {
  for (std::size_t node = 0; node < paths_->size(); ++node)
    (*paths_)[node] = places_.path_of(static_cast<derive::RangeNodeId>(node));
}

Lookup EventLog::lookup_for(Key key) const {
  if (key == Key::kNone) return {};
  if (key == Key::kLayer && target_.layer_path) return target_.layer_path;
  if (key == Key::kLayer) return [paths = paths_](std::int64_t node) { return paths->at(node); };
  return [key, catalog = &context_.catalog, symbolizer = target_.symbolizer](std::int64_t id) -> Cell {
    if (key == Key::kName) return null_if_empty((*catalog)[static_cast<NameId>(id)]);
    if (key == Key::kKernel) return null_if_empty(demangle((*catalog)[static_cast<NameId>(id)]));
    const auto read = key == Key::kStack || key == Key::kSite ? report::frames_of : report::frames_of_cuda_call;
    const Stack stack = [read, id, catalog, symbolizer] {
      return read(static_cast<StackId>(id), *catalog, *symbolizer);
    };
    return key == Key::kStack || key == Key::kCudaStack ? Cell(stack) : Cell(describe_site(stack()));
  };
}

std::optional<std::int64_t> EventLog::tid_of(std::optional<ThreadId> thread) const {
  if (!thread) return {};
  const auto found = process().threads.find(*thread);
  return found == process().threads.end() ? std::nullopt : found->second.tid;
}

Place EventLog::place_now(Nanos time, std::optional<ThreadId> thread) {
  Place place{tid_of(thread)};
  if (const derive::Step* step = places_.step_at(time, thread)) place.step = places_.number_of(*step);
  if (thread) place.layer = context_.open_ranges.innermost(*thread);
  return place;
}

Place EventLog::place_call(Nanos start, ThreadId thread) const {
  return {tid_of(thread), steps_.find(start, thread), context_.open_ranges.innermost(thread)};
}

}  // namespace layertrace::query
