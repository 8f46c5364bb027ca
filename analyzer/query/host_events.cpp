// Blocks of memory, and calls on files.

#include "analyzer/derive/blocks.h"
#include "analyzer/model/event_names.h"
#include "analyzer/query/event_log.h"

namespace layertrace::query {
namespace {

constexpr std::string_view kTime = "Since the capture began.";

template <class Event>
std::vector<EventColumn<Event>> with_stack(std::vector<EventColumn<Event>> columns, std::string_view meaning) {
  const auto id = [](const Event& event) { return key_of(event.stack); };
  columns.push_back(
      {"site", Unit::kText, "The innermost frame of its stack outside the C and C++ libraries.", id, Key::kSite});
  columns.push_back({"stack", Unit::kStack, meaning, id, Key::kStack});
  columns.push_back({"stack_id", Unit::kId, "A number for that stack, which is quicker to group by.", id});
  return columns;
}

constexpr std::string_view kWeight = "How many such blocks it stands for: 1, unless the heap was sampled.";

void add_allocations(EventLog& log) {
  using Row = derive::BlockAllocated;
  const Sink<Row> sink = log.open<Row>(
      "allocation_events", "Each block allocated, in any space of memory.",
      with_stack<Row>(
          {{"time_ns", Unit::kNanos, kTime, &Row::time},
           {"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.space)]; }},
           {"bytes", Unit::kBytes, "The size asked for.", &Row::size_of_each},
           {"weight", Unit::kCount, kWeight, &Row::count}},
          "Where it was allocated."));
  if (!sink) return;
  log.context().bus.on<Row>([&log, sink](const Row& block) {
    if (log.context().covers(block.time)) sink(block, log.place_now(block.time, block.thread));
  });
}

void add_frees(EventLog& log) {
  struct Row {
    Nanos time;
    Space space;
    const char* how;
    std::optional<std::uint64_t> size;
    std::optional<Nanos> born;
    StackId stack{};
    std::optional<std::uint32_t> weight{};
  };
  const Sink<Row> sink = log.open<Row>(
      "free_events", "Each block released. In mapped and CUDA memory the thread and the layer are not known.",
      with_stack<Row>(
          {{"time_ns", Unit::kNanos, kTime, &Row::time},
           {"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.space)]; }},
           {"how", Unit::kText,
            "freed; partly, for a piece of a mapping; unseen, if its address was handed out again; or unmatched, if "
            "its allocation was not recorded.",
            &Row::how},
           {"bytes", Unit::kBytes, "Its size.", &Row::size},
           {"allocated_ns", Unit::kNanos, "When it was allocated, which may be before the window.", &Row::born},
           {"lifetime_ns", Unit::kNanos, "The time since then. Null if it is unseen.",
            [](const Row& row) {
              return row.born && std::string_view(row.how) != "unseen" ? Cell(row.time - *row.born) : Cell();
            }},
           {"weight", Unit::kCount, kWeight, &Row::weight}},
          "Where it was allocated."));
  if (!sink) return;
  log.context().bus.on<derive::BlockReleased>([&log, sink](const derive::BlockReleased& block) {
    using How = derive::BlockReleased::How;
    if (!log.context().covers(block.time) || block.how == How::kLostFromSight) return;
    Place place = log.place_now(block.time, block.thread);
    if (is_cuda(block.space) || block.how == How::kUnseen) place = {.step = place.step};
    const char* how = block.how == How::kFreed ? "freed" : block.how == How::kUnseen ? "unseen" : "partly";
    sink({block.time, block.space, how, block.size_of_each(), block.born, block.stack, block.count}, place);
  });
  log.context().bus.on<derive::UnmatchedRelease>([&log, sink](const derive::UnmatchedRelease& release) {
    if (log.context().covers(release.time))
      sink({release.time, release.space, "unmatched"}, log.place_now(release.time, {}));
  });
}

void add_files(EventLog& log) {
  using Row = FileAccess;
  const Sink<Row> sink = log.open<Row>(
      "file_events", "Each call on a file, asynchronous request, or run of bytes that stdio moved unseen.",
      {{"start_ns", Unit::kNanos, "Since the capture began. With no duration, when it became known.",
        [](const Row& row) { return row.time - row.duration.value_or(0); }},
       {"duration_ns", Unit::kNanos, "Null if it was not timed.", &Row::duration},
       {"action", Unit::kText, "open, close, duplicate, sync, read, write, flush or map.",
        [](const Row& row) { return kFileActionNames[index_of(row.action)]; }},
       {"path", Unit::kText, "As in files.",
        [&log](const Row& row) { return key_of(log.context().catalog[row.file].path); }, Key::kName},
       {"bytes", Unit::kBytes, "Those read, written or mapped.", &Row::bytes},
       {"offset", Unit::kBytes, "Where in the file they begin, if that is known.", &Row::offset},
       {"failed", Unit::kFlag, "Whether it returned an error.", &Row::failed},
       {"stdio", Unit::kFlag, "Whether it went through a stdio buffer.", &Row::through_stdio}});
  if (!sink) return;
  log.context().bus.on<Row>([&log, sink](const Row& access) {
    if (log.context().covers(access.time) && (access.file != FileId{} || access.bytes != 0))
      sink(access, log.place_now(access.time, access.thread));
  });
}

}  // namespace

void add_host_events(EventLog& log) {
  add_allocations(log);
  add_frees(log);
  add_files(log);
}

}  // namespace layertrace::query
