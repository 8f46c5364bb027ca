#pragma once

#include "analyzer/closeup/series.h"
#include "analyzer/closeup/span_log.h"
#include "analyzer/derive/gpu_facts.h"
#include "analyzer/report/guest.h"

namespace layertrace::closeup {

/// Everything that took time in the typical and the slowest step of each series.
class Timelines {
 public:
  /// The series must outlast it.
  explicit Timelines(const std::vector<Series>& all);

  void listen(const analysis::Context& context);

  /// Adds timelines and timeline_spans.
  void finish(Tables& tables) const;

 private:
  struct Timeline {
    std::size_t series;
    const char* which;
    const Step* step;
    Nanos start;
    Nanos end;
    SpanLog log;
    bool is_open = false;
    const Process* process = nullptr;  // once it has proved to be the step's
  };

  void on_process(const Process& process);
  void on_steps(const derive::Steps& steps);
  void on_work(const derive::PlacedWork& placed);
  void on_file(const FileAccess& access);
  void add(const Lane& lane, const Span& span);
  std::string name_of(const Span& span) const;

  std::vector<Timeline> timelines_;
  const Catalog* catalog_ = nullptr;
  const Process* process_ = nullptr;
  std::size_t earlier_steps_ = 0;
  HashMap<derive::RangeNodeId, std::pair<std::string, std::string>> layers_;  // the name and the path
};

}  // namespace layertrace::closeup
