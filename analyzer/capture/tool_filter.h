#pragma once

#include <set>

#include "analyzer/capture/translate.h"

namespace layertrace::capture {

/// Tells the calls that were made for the recorder, in starting CUPTI or sampling NVML, from the program's.
class ToolFilter {
 public:
  explicit ToolFilter(Process& process) : process_(process) {
    // The shim's own threads say so only once, as they start.
    for (const auto& [id, thread] : process.threads) {
      if (process.stretch.is_late() && thread.name.starts_with("layertrace") && thread.tid != process.pid)
        threads_.insert(id);
    }
  }

  /// Call when the thread changes.
  void enter(Translation& translation) const {
    translation.for_tool = !threads_.empty() && threads_.contains(translation.moment.thread);
  }

  /// Returns whether the row is to be translated. The tool's blocks are, since the program's threads may free them.
  bool admit(schema::Row row, Translation& translation) {
    if (row.kind() != schema::Kind::kToolWork && !translation.for_tool) [[likely]] {
      return true;
    }
    return admit_from_tool(row, translation);
  }

  /// For a row that is not to be played.
  void count(schema::Row row, const Translation& translation) {
    const EventBus nobody;
    Translation silent{translation.moment, translation.ids, translation.clock, nobody};
    enter(silent);
    admit(row, silent);
  }

 private:
  bool admit_from_tool(schema::Row row, Translation& translation);

  Process& process_;
  std::multiset<ThreadId> threads_;  // once for each open stretch
};

}  // namespace layertrace::capture
