#pragma once

#include <deque>
#include <map>
#include <set>

#include "analyzer/export/trace_writer.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::exports {

void write_timeline(const Survey& survey, TraceWriter& writer);

/// The tracks of the process that is being played, and what else the parts of a timeline share.
class Timeline {
 public:
  /// Tracks of one name, for slices that may overlap. Another is made whenever a slice fits none.
  class Lanes {
   public:
    /// If they nest, a slice that comes after one that spans it goes inside that.
    Lanes(Timeline& timeline, Track model, bool nests) : timeline_(timeline), model_(std::move(model)), nests_(nests) {}

    void add(Nanos start, Nanos end, const Slice& slice);
    const Track& first();
    void finish();

   private:
    struct Lane {
      const Track* track;
      Nanos written = 0;
      std::vector<Nanos> ends;  // of the open slices, outermost first
    };

    bool fits(const Lane& lane, Nanos start, Nanos end) const;
    Lane& add_lane();
    void close_until(Lane& lane, Nanos time);

    Timeline& timeline_;
    Track model_;
    bool nests_;
    std::vector<Lane> lanes_;
  };

  Timeline(const analysis::Context& context, const Survey& survey, TraceWriter& writer);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  /// Makes a part, which subscribes to events, and lasts as long as the timeline does.
  template <class Part>
  void add_part() {
    parts_.push_back(std::make_shared<Part>(*this));
  }

  const analysis::Context& context() const { return context_; }
  const Survey& survey() const { return survey_; }
  TraceWriter& writer() const { return writer_; }
  const Process& process() const { return *process_; }

  // Each is declared when it is first asked for.
  const Track& process_track() const { return tracks_.front(); }
  const Track& thread(ThreadId id);
  const Track& gpu(DeviceIndex device);

  /// `name` is a literal.
  Lanes& lanes(const Track& parent, std::string_view name, Track::Kind kind, bool nests = false);

  const Track& declare(Track track);
  static Track child_of(const Track& parent, Track::Kind kind, std::string name);

  /// Empty but for these. There is only one, so that its arguments cost no allocation.
  Slice& slice(std::string_view category, std::string_view name);

  /// Adds the layer's path, and says if it is inferred.
  void describe_layer(derive::RangeNodeId node, Slice& slice) const;

  /// Unique in the file. Zero if it is not known.
  std::uint64_t correlation(Correlation id);

  const std::string& kernel_name(NameId name);

 private:
  void on_process_begin(const ProcessBegan& event);
  void on_process_end(const ProcessEnded& event);

  /// The wanted id if it is free, and otherwise one that Linux never gives.
  std::int64_t claim(std::set<std::int64_t>& taken, std::optional<std::int64_t> wanted);

  analysis::Context context_;
  const Survey& survey_;
  TraceWriter& writer_;
  std::vector<std::shared_ptr<void>> parts_;
  Slice slice_;
  HashMap<NameId, std::string> kernel_names_;
  std::uint64_t last_track_ = 0;
  std::int64_t last_made_up_id_ = 1 << 22;

  // Of the current file.
  std::set<std::int64_t> pids_;
  std::uint64_t first_correlation_ = 0;
  std::uint64_t last_correlation_ = 0;

  // Of the current process.
  const Process* process_ = nullptr;
  std::deque<Track> tracks_;
  std::set<std::int64_t> tids_;
  HashMap<ThreadId, const Track*> threads_;
  std::map<DeviceIndex, const Track*> gpus_;
  std::map<std::pair<std::uint64_t, std::string_view>, Lanes> lanes_;
};

// Each is defined in the file timeline_SUBJECT.cpp.
void add_ranges(Timeline& timeline);
void add_calls(Timeline& timeline);
void add_gpu_work(Timeline& timeline);
void add_counters(Timeline& timeline);

}  // namespace layertrace::exports
