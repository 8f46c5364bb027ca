// pprof's profile.proto, whose numbers these are. A reader gathers each list wherever its entries stand, so a function
// or a text is written when a sample first needs it.

#include <protozero/pbf_writer.hpp>

#include "analyzer/export/output_stream.h"
#include "analyzer/export/profile.h"
#include "analyzer/export/stack_tree.h"
#include "analyzer/render/printable.h"

namespace layertrace::exports {
namespace {

using Message = protozero::pbf_writer;
using Tag = protozero::pbf_tag_type;

// clang-format off
namespace whole {
constexpr Tag kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5, kText = 6, kDuration = 10,
                kPeriodType = 11, kPeriod = 12, kComment = 13;
}
namespace type { constexpr Tag kName = 1, kUnit = 2; }
namespace sample { constexpr Tag kLocations = 1, kValues = 2, kLabel = 3; }
namespace label { constexpr Tag kKey = 1, kText = 2; }
namespace mapping { constexpr Tag kId = 1, kLimit = 3, kFile = 5, kHasFunctions = 7, kHasInlined = 10; }
namespace location { constexpr Tag kId = 1, kMapping = 2, kAddress = 3, kLine = 4; }
namespace line { constexpr Tag kFunction = 1, kNumber = 2; }
namespace function { constexpr Tag kId = 1, kName = 2, kSystemName = 3, kFile = 4; }
// clang-format on

class PprofWriter {
 public:
  PprofWriter(const Profile& profile, const Destination& destination) : out_(destination, true) {
    // Go's names where it has any, so that pprof's own options for them work.
    static constexpr std::array<std::pair<const char*, const char*>, 4> kTypes{{{"alloc_objects", "alloc_space"},
                                                                                {"peak_objects", "peak_space"},
                                                                                {"inuse_objects", "inuse_space"},
                                                                                {"samples", "cpu"}}};
    text("");
    const auto [count, amount] = kTypes[index_of(profile.kind)];
    const char* unit = profile.kind == ProfileKind::kCpu ? "nanoseconds" : "bytes";
    add_type(whole::kSampleType, count, "count");
    add_type(whole::kSampleType, amount, unit);
    add_type(whole::kPeriodType, amount, unit);
    for (const std::string& comment : profile.comments) {
      const std::int64_t id = text(comment);
      Message(buffer_).add_int64(whole::kComment, id);
    }
    Message(buffer_).add_int64(whole::kDuration, profile.duration);
    Message(buffer_).add_int64(whole::kPeriod, profile.period);
    kind_label_ = profile.kind == ProfileKind::kCpu ? "place" : "kind";
  }

  void add(const Profile::Sample& own, std::span<const Frame> frames) {
    std::vector<std::uint64_t> locations;
    while (!frames.empty()) {
      const auto outer = std::ranges::find(frames.first(frames.size() - 1), false, &Frame::inlined);
      locations.push_back(location_of(frames.first(outer - frames.begin() + 1)));
      frames = frames.subspan(outer - frames.begin() + 1);
    }
    write(whole::kSample, [&](Message& message) {
      const std::array values{own.count, own.amount};
      message.add_packed_uint64(sample::kLocations, locations.begin(), locations.end());
      message.add_packed_int64(sample::kValues, values.begin(), values.end());
      for (const auto& [key, value] : {std::pair("layer", own.layer), {"space", own.space}, {kind_label_, own.kind}}) {
        if (value.empty()) continue;
        Message labelled(message, sample::kLabel);
        labelled.add_int64(label::kKey, text(key));
        labelled.add_int64(label::kText, text(value));
      }
    });
    out_.write(std::exchange(buffer_, {}));
  }

  void finish() {
    out_.write(buffer_);
    out_.close();
  }

 private:
  /// `fill` may write the entries that this one refers to.
  template <class Fill>
  void write(Tag field, Fill fill) {
    std::string entry;
    Message message(entry);
    fill(message);
    Message(buffer_).add_message(field, entry);
  }

  std::int64_t text(std::string_view raw) {
    const auto [entry, is_new] = texts_.try_emplace(std::string(raw), texts_.size());
    if (is_new) Message(buffer_).add_string(whole::kText, render::printable(raw));
    return entry->second;
  }

  void add_type(Tag field, const char* name, const char* unit) {
    write(field, [&](Message& message) {
      message.add_int64(type::kName, text(name));
      message.add_int64(type::kUnit, text(unit));
    });
  }

  /// A function, after those inlined into it there.
  std::uint64_t location_of(std::span<const Frame> frames) {
    const auto [entry, is_new] = locations_.try_emplace(key_of(frames.front()), locations_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    write(whole::kLocation, [&](Message& message) {
      message.add_uint64(location::kId, id);
      if (!frames.front().module.empty()) message.add_uint64(location::kMapping, mapping_of(frames.front().module));
      message.add_uint64(location::kAddress, frames.front().offset);
      for (const Frame& frame : frames) {
        Message source(message, location::kLine);
        source.add_uint64(line::kFunction, function_of(frame));
        source.add_int64(line::kNumber, frame.line);
      }
    });
    return id;
  }

  std::uint64_t mapping_of(std::string_view module) {
    const auto [entry, is_new] = mappings_.try_emplace(module, mappings_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    write(whole::kMapping, [&](Message& message) {
      message.add_uint64(mapping::kId, id);
      message.add_uint64(mapping::kLimit, std::uint64_t{1} << 47U);
      message.add_int64(mapping::kFile, text(module));
      // All four kinds of symbols are here, so pprof need not look for the binary.
      for (Tag has = mapping::kHasFunctions; has <= mapping::kHasInlined; ++has) message.add_bool(has, true);
    });
    return id;
  }

  std::uint64_t function_of(const Frame& frame) {
    const std::pair names(text(label_of(frame)), text(frame.file));
    const auto [entry, is_new] = functions_.try_emplace(names, functions_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    write(whole::kFunction, [&](Message& message) {
      message.add_uint64(function::kId, id);
      message.add_int64(function::kName, names.first);
      // pprof shortens a name that equals this, as it would a C++ function's. A layer's is to stay whole.
      if (!frame.module.empty() && !frame.function.starts_with('('))
        message.add_int64(function::kSystemName, names.first);
      message.add_int64(function::kFile, names.second);
    });
    return id;
  }

  OutputStream out_;
  std::string buffer_;
  const char* kind_label_;
  std::unordered_map<std::string, std::int64_t> texts_;
  std::map<std::string_view, std::uint64_t> mappings_;
  HashMap<FrameKey, std::uint64_t> locations_;
  HashMap<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
};

}  // namespace

void write_pprof(const Profile& profile, const Destination& destination, const Progress& progress) {
  PprofWriter writer(profile, destination);
  for_each_sample(profile, progress,
                  [&](const Profile::Sample& sample, const std::vector<Frame>& frames) { writer.add(sample, frames); });
  writer.finish();
}

}  // namespace layertrace::exports
