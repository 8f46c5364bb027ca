// Perfetto's TrackEvent protobuf. The numbers of fields are those of its perfetto_trace.proto.

#include <protozero/pbf_writer.hpp>

#include "analyzer/export/output_stream.h"
#include "analyzer/export/text.h"
#include "analyzer/export/trace_writer.h"

namespace layertrace::exports {
namespace {

using Message = protozero::pbf_writer;
using Tag = protozero::pbf_tag_type;

// clang-format off
namespace trace { constexpr Tag kPacket = 1; }
namespace packet { constexpr Tag kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60; }
namespace track { constexpr Tag kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8; }
namespace task { constexpr Tag kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6; }
namespace counter { constexpr Tag kUnit = 3, kUnitName = 6; }
namespace event {
constexpr Tag kCategory = 3, kArgument = 4, kType = 9, kName = 10, kTrack = 11, kValue = 44, kFlow = 47;
}
namespace argument { constexpr Tag kName = 1, kInteger = 4, kReal = 5, kText = 17; }
namespace interned { constexpr Tag kCategories = 1, kNames = 2, kArgumentNames = 3, kTexts = 29, kId = 1, kText = 2; }
// clang-format on

enum EventType { kBegin = 1, kEnd, kInstant, kCount };
enum SequenceFlags { kStateCleared = 1, kNeedsState };
constexpr int kUnitOfBytes = 3;

class PerfettoWriter final : public TraceWriter {
 public:
  explicit PerfettoWriter(const Destination& destination) : out_(destination) { forget_texts(); }

  bool begin_process(const Process& /*process*/) override { return false; }

  void declare(const Track& own) override {
    write_packet([&](Message& packet) {
      Message descriptor(packet, packet::kTrack);
      descriptor.add_uint64(track::kUuid, own.id);
      if (own.kind == Track::Kind::kProcess || own.kind == Track::Kind::kThread) return describe_task(own, descriptor);
      descriptor.add_uint64(track::kParent, own.parent);
      descriptor.add_string(track::kName, as_text(own.name));
      if (own.kind != Track::Kind::kCounter) return;
      Message counted(descriptor, track::kCounter);
      if (own.unit == Unit::kBytes) return counted.add_enum(counter::kUnit, kUnitOfBytes);
      counted.add_string(counter::kUnitName, own.unit == Unit::kShare            ? "%"
                                             : own.unit == Unit::kWatts          ? "W"
                                             : own.unit == Unit::kBytesPerSecond ? "B/s"
                                                                                 : "count");
    });
  }

  void begin(const Track& own, Nanos time, const Slice& slice) override { write_slice(kBegin, own, time, slice); }
  void instant(const Track& own, Nanos time, const Slice& slice) override { write_slice(kInstant, own, time, slice); }

  void end(const Track& own, Nanos time) override {
    write_event(kEnd, own, time, [](Message& /*event*/) {});
  }

  void count(const Track& own, Nanos time, double value) override {
    write_event(kCount, own, time, [&](Message& event) { event.add_double(event::kValue, value); });
  }

  void finish() override { out_.close(); }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Texts = std::unordered_map<std::string, std::uint64_t, TextHash, std::equal_to<>>;

  static void describe_task(const Track& own, Message& descriptor) {
    const bool is_thread = own.kind == Track::Kind::kThread;
    Message task(descriptor, is_thread ? track::kThread : track::kProcess);
    task.add_int64(task::kPid, own.pid);
    if (is_thread) task.add_int64(task::kTid, own.tid);
    if (!own.name.empty()) task.add_string(is_thread ? task::kThreadName : task::kProcessName, as_text(own.name));
  }

  template <class Fill>
  void write_packet(Fill fill) {
    buffer_.clear();
    {
      Message whole(buffer_);
      Message packet(whole, trace::kPacket);
      packet.add_uint32(packet::kSequence, 1);
      fill(packet);
    }
    out_.write(buffer_);
  }

  template <class Fill>
  void write_event(EventType type, const Track& own, Nanos time, Fill fill) {
    write_packet([&](Message& packet) {
      packet.add_uint64(packet::kTimestamp, std::max<Nanos>(time, 0));
      packet.add_uint32(packet::kFlags, kNeedsState);
      {
        Message event(packet, packet::kEvent);
        event.add_enum(event::kType, type);
        event.add_uint64(event::kTrack, own.id);
        fill(event);
      }
      if (!new_texts_.empty()) packet.add_message(packet::kInterned, std::exchange(new_texts_, {}));
    });
  }

  void write_slice(EventType type, const Track& own, Nanos time, const Slice& slice) {
    constexpr std::size_t kMostTextBytes = 16U << 20U;
    if (text_bytes_ > kMostTextBytes) forget_texts();
    write_event(type, own, time, [&](Message& event) {
      event.add_uint64(event::kCategory, intern(interned::kCategories, slice.category));
      event.add_uint64(event::kName, intern(interned::kNames, slice.name));
      // Not a terminating flow, since Perfetto calls one whose launch is missing an error.
      if (slice.arrow != 0) event.add_fixed64(event::kFlow, slice.arrow);
      for (const Argument& each : slice.arguments) {
        Message argument(event, event::kArgument);
        argument.add_uint64(argument::kName, intern(interned::kArgumentNames, each.name));
        std::visit([&](const auto& value) { add_value(argument, value); }, each.value);
      }
    });
  }

  static void add_value(Message& argument, std::int64_t value) { argument.add_int64(argument::kInteger, value); }
  static void add_value(Message& argument, double value) { argument.add_double(argument::kReal, value); }
  void add_value(Message& argument, Argument::Numbers value) { add_value(argument, value.json); }
  void add_value(Message& argument, Argument::Words value) { add_value(argument, value.text); }
  void add_value(Message& argument, std::string_view value) {
    argument.add_uint64(argument::kText, intern(interned::kTexts, value));
  }

  /// A text goes with the first packet that uses it, and is a number after that.
  std::uint64_t intern(Tag table, std::string_view text) {
    constexpr std::size_t kBytesOfEntry = 80;
    Texts& known = texts_[table];
    if (const auto found = known.find(text); found != known.end()) return found->second;
    const std::uint64_t id = known.size() + 1;
    known.emplace(text, id);
    text_bytes_ += text.size() + kBytesOfEntry;
    Message all(new_texts_);
    Message entry(all, table);
    entry.add_uint64(interned::kId, id);
    entry.add_string(interned::kText, as_text(text));
    return id;
  }

  void forget_texts() {
    for (Texts& table : texts_) table.clear();
    text_bytes_ = 0;
    write_packet([](Message& packet) { packet.add_uint32(packet::kFlags, kStateCleared); });
  }

  OutputStream out_;
  std::string buffer_;
  std::array<Texts, interned::kTexts + 1> texts_;
  std::string new_texts_;
  std::size_t text_bytes_ = 0;
};

}  // namespace

std::unique_ptr<TraceWriter> make_perfetto_writer(const Destination& destination, const Survey& /*survey*/) {
  return std::make_unique<PerfettoWriter>(destination);
}

}  // namespace layertrace::exports
