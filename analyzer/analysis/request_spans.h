#pragma once

// What one process shows of its requests, and the rows that are made of that.

#include <array>
#include <deque>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "analyzer/derive/interval_union.h"
#include "analyzer/derive/range_roles.h"
#include "analyzer/derive/sparse_times.h"
#include "analyzer/model/process.h"
#include "analyzer/table/table.h"

namespace layertrace::analysis {

/// The GPU work that was launched in a span. Each union includes the one before.
struct OwnWork {
  derive::IntervalUnion on_device;
  derive::IntervalUnion with_uploads;
  derive::IntervalUnion all;
  std::optional<Nanos> first_launch;
  Nanos last_end = 0;
};

struct Span {
  static constexpr Nanos kOpen = std::numeric_limits<Nanos>::max();

  OwnWork work() const { return own_work ? *own_work : OwnWork(); }
  Nanos done() const { return std::max(end, work().last_end); }

  Nanos start;
  Nanos end = kOpen;
  std::optional<ThreadId> thread;
  std::string_view name;
  derive::BatchLabel label;
  std::optional<std::uint64_t> id;
  derive::Role role = derive::Role::kNone;
  bool partial = false;
  Nanos paused = 0;  // by the recorder
  std::unique_ptr<OwnWork> own_work{};
};

/// In order of their starts.
struct Spans {
  /// The one that holds a thread's moment. If a single thread has them all, any other is its helper.
  Span* find(Nanos time, ThreadId thread);

  std::vector<Span> list;
  bool has_several_threads = false;
};

/// In order of trust.
enum class SizeSource : std::uint8_t { kName, kTokens, kShape };
inline constexpr std::array kSizeSourceNames{"name", "tokens", "shape"};

struct SizeNote {
  Nanos time;
  ThreadId thread;
  SizeSource source;
  derive::BatchLabel label;
};

struct ProcessSpans {
  const Process* process = nullptr;
  bool steps_are_inferred = false;
  bool misses_gpu_work = false;
  Spans steps;
  Spans requests;  // ranges that are named so
  Spans passes;    // an engine's
  Spans turns;     // ranges that name a phase, or a server's batch
  Spans asides;    // ranges for queueing, input and output
  std::vector<SizeNote> sizes;
};

enum class Stage : std::uint8_t { kQueue, kPreprocess, kUpload, kDevice, kDownload, kPostprocess, kIdle };
inline constexpr std::size_t kStages = index_of(Stage::kIdle) + 1;

struct Stages {
  std::optional<Nanos>& operator[](Stage stage) { return times[index_of(stage)]; }

  std::array<std::optional<Nanos>, kStages> times;
};

struct Request {
  Nanos latency() const { return end - start; }

  const Process* process = nullptr;
  const char* source = "";
  std::size_t index = 0;
  std::string_view name;
  std::string_view model;
  derive::Phase phase = derive::Phase::kUnknown;
  bool partial = false;
  bool is_batch = false;
  SizeSource size_source = SizeSource::kName;
  Nanos start = 0;
  Nanos end = 0;
  Nanos paused = 0;
  derive::SparseTimes stages{};
  std::optional<std::uint64_t> batch_size;
  std::optional<std::uint64_t> padded_size;
  std::optional<std::uint64_t> tokens;
  std::optional<Nanos> first_token;
  std::vector<Nanos> token_intervals;
};

/// Fills in a request from what lies inside its span.
class RequestMaker {
 public:
  explicit RequestMaker(const ProcessSpans& spans) : spans_(spans) {}

  /// `parts` follow one another: one range or step, or the steps of a generation. Nothing can be told to belong to
  /// one that `overlaps` others on its thread.
  Request make(const std::vector<const Span*>& parts, bool is_marked, bool overlaps,
               const std::vector<const Span*>& queues) const;

 private:
  void add_sizes(Request& request, const Span& whole) const;
  void add_stages(Stages& stages, const Request& request, const Span& whole, const std::vector<const Span*>& parts,
                  bool is_marked) const;

  const ProcessSpans& spans_;
};

void add_requests(ProcessSpans& spans, std::deque<Request>& requests);

/// requests and request_groups.
void add_request_tables(const std::deque<Request>& requests, Tables& tables);

}  // namespace layertrace::analysis
