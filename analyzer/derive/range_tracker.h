#pragma once

#include <list>
#include <unordered_map>

#include "analyzer/derive/range_tree.h"
#include "analyzer/model/catalog.h"
#include "analyzer/model/event_bus.h"
#include "analyzer/model/events.h"

namespace layertrace::derive {

/// Pairs the beginnings and ends of ranges, and nests each under the innermost range open on its thread.
///
/// A range with an id may end on any thread, and in any order. One that begins while a like-named one is innermost is
/// taken for its peer, as with requests in flight, rather than its child.
class RangeTracker {
 public:
  /// An unbalanced push in a loop would otherwise deepen the tree for ever.
  static constexpr std::size_t kMaxDepth = 128;

  /// Self time before `from` is not counted.
  RangeTracker(EventBus& bus, const Catalog& catalog, RangeTree& tree, Nanos from);

  void end_process(Nanos time);

 private:
  struct OpenRange {
    std::uint64_t serial;
    std::uint64_t parent_serial;  // zero at the top
    std::uint64_t id;
    RangeNodeId node;
    ThreadId thread;
    std::size_t depth;
    Nanos start;
    Nanos self;
    Nanos alone_since;
    std::size_t open_children;
  };
  struct ThreadState {
    std::list<OpenRange> open;  // in order of beginning
    std::size_t pushes_ignored = 0;
  };
  using Handle = std::list<OpenRange>::iterator;

  void on_begin(const RangeBegin& event);
  void on_end(const RangeEnd& event);
  OpenRange* find(std::uint64_t serial);
  bool are_peers(const OpenRange& open, const RangeBegin& event) const;
  void add_self_time(OpenRange& range, Nanos until) const;
  void close(Handle range, Nanos time, bool finished);

  const EventBus& bus_;
  const Catalog& catalog_;
  RangeTree& tree_;
  Nanos from_;
  std::unordered_map<ThreadId, ThreadState> threads_;
  HashMap<std::uint64_t, Handle> by_serial_;
  HashMap<std::uint64_t, Handle> by_id_;
  HashMap<RangeNodeId, bool> entered_;  // by this process
  std::uint64_t last_serial_ = 0;
};

}  // namespace layertrace::derive
