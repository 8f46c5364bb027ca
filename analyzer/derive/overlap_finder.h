#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/model/catalog.h"
#include "analyzer/model/event_bus.h"
#include "analyzer/model/events.h"

namespace layertrace::derive {

/// Learns which start/end ranges do not nest, such as requests in flight or the stages of a pipeline. Where those
/// begin says nothing of what they belong to, and what begins during them is not their work.
/// Ranges are of one sort if their names differ only in numbers.
class OverlapFinder {
 public:
  explicit OverlapFinder(const Catalog& catalog) : catalog_(catalog) {}

  /// For one pass over one process.
  void watch(EventBus& bus);

  bool overlaps(const RangeBegin& range) { return range.id != 0 && *sort_of(range); }
  std::size_t sorts_found() const { return found_; }

 private:
  struct Open {
    std::uint64_t id;
    NameId domain;
    NameId name;
    bool* overlaps;  // null for a push
  };

  bool* sort_of(const RangeBegin& range);
  void mark(const Open& range);
  void on_begin(const RangeBegin& event);
  void on_end(const RangeEnd& event);

  const Catalog& catalog_;
  std::map<std::pair<NameId, std::string>, bool> sorts_;  // by domain and pattern
  HashMap<std::pair<NameId, NameId>, bool*> sorts_by_name_;
  std::size_t found_ = 0;
  std::unordered_map<ThreadId, std::vector<Open>> open_;
  HashMap<std::uint64_t, ThreadId> threads_by_id_;
  HashMap<std::uint64_t, Open> crossed_;  // by a range that outlived it, and has yet to prove that it ends
};

}  // namespace layertrace::derive
