#pragma once

#include "analyzer/derive/heap_ledger.h"
#include "analyzer/derive/mapping_ledger.h"
#include "analyzer/derive/range_tracker.h"
#include "analyzer/derive/step_finder.h"
#include "analyzer/model/source.h"

namespace layertrace::derive {

/// Everything that listens to events and publishes what follows from them, for more than one analysis to use.
/// It must see a process from its start, whatever the window.
class Facts {
 public:
  Facts(EventBus& bus, const Catalog& catalog, Window window)
      : ranges_(bus, catalog, tree_, window.from),
        steps_(bus, catalog, tree_, window.from),
        heap_(bus),
        mappings_(bus) {}

  /// Publishes what is known only once a process's events are over.
  void end_process(Nanos time) {
    ranges_.end_process(time);
    steps_.end_process();
    heap_.end_process();
    mappings_.end_process();
  }

  const RangeTree& range_tree() const { return tree_; }

 private:
  RangeTree tree_;
  RangeTracker ranges_;
  StepFinder steps_;
  HeapLedger heap_;
  MappingLedger mappings_;
};

}  // namespace layertrace::derive
