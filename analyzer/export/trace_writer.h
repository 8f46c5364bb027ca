#pragma once

// What a timeline is made of, in either format. Text is as the source has it, and each writer makes it valid.

#include <memory>
#include <variant>

#include "analyzer/export/destination.h"
#include "analyzer/export/survey.h"

namespace layertrace::exports {

/// A row of a viewer.
struct Track {
  enum class Kind {
    kProcess,
    kThread,
    kGpu,      // a heading
    kRow,      // with a tid of its own: a stream, or a lane of ranges that overlap
    kPart,     // Kineto has its slices on the row of its pid and tid
    kAside,    // Kineto has no such slices, and a reader would take them for annotations
    kCounter,  // with a unit
  };

  Kind kind;
  std::string name;
  std::uint64_t parent = 0;
  std::int64_t pid = 0;  // a GPU has its own
  std::int64_t tid = 0;
  Unit unit = Unit::kCount;
  std::uint64_t id = 0;
};

/// Kineto's.
namespace category {
inline constexpr std::string_view kAnnotation = "user_annotation";
inline constexpr std::string_view kModule = "python_function";
inline constexpr std::string_view kOperator = "cpu_op";
inline constexpr std::string_view kGpuLayer = "gpu_user_annotation";
}  // namespace category

struct Argument {
  /// A JSON array of numbers, or of such arrays.
  struct Numbers {
    std::string_view json;
  };
  /// Texts between commas.
  struct Words {
    std::string_view text;
  };

  std::string_view name;
  std::variant<std::int64_t, double, std::string_view, Numbers, Words> value;
};

/// Its views need last only until it is written.
struct Slice {
  template <std::integral Integer>
  void add(std::string_view key, Integer value) {
    arguments.push_back({key, static_cast<std::int64_t>(value)});
  }
  /// These leave out what is not known.
  void add(std::string_view key, std::string_view text) {
    if (!text.empty()) arguments.push_back({key, text});
  }
  template <class Value>
  void add(std::string_view key, const std::optional<Value>& value) {
    if (value) add(key, *value);
  }

  std::string_view category;
  std::string_view name;
  std::vector<Argument> arguments;
  std::uint64_t arrow = 0;  // the same for a launch and its work
  bool is_arrow_head = false;
};

/// Each member may throw Error. On one track, slices nest, and come in the order of time.
class TraceWriter {
 public:
  virtual ~TraceWriter() = default;

  /// Returns whether it has a file to itself, and so need not keep its ids apart from those of earlier processes.
  virtual bool begin_process(const Process& process) = 0;

  /// Before its use, and after its parent.
  virtual void declare(const Track& track) = 0;

  virtual void begin(const Track& track, Nanos time, const Slice& slice) = 0;
  virtual void end(const Track& track, Nanos time) = 0;

  /// For a mark, or GPU work that was not timed.
  virtual void instant(const Track& track, Nanos time, const Slice& slice) = 0;
  virtual void count(const Track& track, Nanos time, double value) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<TraceWriter> make_perfetto_writer(const Destination& destination, const Survey& survey);
std::unique_ptr<TraceWriter> make_chrome_writer(const Destination& destination, const Survey& survey);

}  // namespace layertrace::exports
