#pragma once

#include <string>
#include <vector>

#include "analyzer/derive/layer_shape.h"
#include "analyzer/model/event_bus.h"

namespace layertrace::derive {

struct Step {
  Nanos start;
  Nanos end;
  bool partial;
};

/// A process's requests, tokens or passes, published as it ends. There may be none.
struct Steps {
  std::string name;
  std::vector<Step> list;  // by start
};

/// Takes for steps the calls of an outermost repeating range: one that holds blocks, or else one that holds most of
/// the time at its level.
class StepFinder {
 public:
  StepFinder(EventBus& bus, const Catalog& catalog, const RangeTree& tree, Nanos from);

  void end_process();

 private:
  struct Calls {
    Nanos total = 0;
    std::vector<Step> list;  // kept only while no ancestor is known to repeat
  };
  struct Candidate {
    const Layer* layer = nullptr;
    std::pair<bool, Nanos> merit;
  };

  void on_range(const RangeClosed& range);
  Nanos total_of(const Layer& layer) const;
  std::size_t count_of(const Layer& layer) const;
  void choose(const std::vector<Layer>& siblings, Candidate& best) const;

  const EventBus& bus_;
  const Catalog& catalog_;
  const RangeTree& tree_;
  Nanos from_;
  HashMap<RangeNodeId, Calls> calls_;
};

}  // namespace layertrace::derive
