#pragma once

#include <functional>

#include "analyzer/derive/async_ledger.h"
#include "analyzer/derive/device_ledger.h"
#include "analyzer/derive/heap_ledger.h"
#include "analyzer/derive/mapping_ledger.h"
#include "analyzer/derive/scan_reader.h"
#include "analyzer/derive/step_finder.h"
#include "analyzer/derive/trackers.h"
#include "analyzer/model/source.h"

namespace layertrace::derive {

/// Everything that listens to events and publishes what follows from them, for more than one analysis to use.
/// It must see a process from its start, whatever the window.
class Facts {
 public:
  /// Plays the process's ranges to a bus.
  using Preview = std::function<void(const EventBus&)>;

  /// Without blocks, a source need not play the heap's calls.
  Facts(EventBus& bus, const Catalog& catalog, Window window, bool follows_blocks);

  /// Looks ahead through a process's ranges for the steps that they mark. `end` is where its events will stop.
  Steps find_steps(const Preview& preview, Nanos end);

  /// For another look ahead, whose layers are those of the real pass.
  Trackers scout(EventBus& bus) { return {bus, tree_, overlaps_, window_.from}; }

  /// Publishes the steps that begin in the window.
  void begin_process(Steps steps, InferredLayers inferred);

  /// Closes the ranges that are still open, and forgets the process.
  void end_process(const Process& process);

  RangeTree& range_tree() { return tree_; }
  const RangeTracker& open_ranges() const { return trackers_.ranges; }
  const LibraryTracker& libraries() const { return trackers_.libraries; }

 private:
  struct Ledgers {
    explicit Ledgers(EventBus& bus) : heap(bus), device_memory(bus), scan(bus, heap, device_memory), mappings(bus) {}

    HeapLedger heap;
    DeviceLedger device_memory;
    ScanReader scan;
    MappingLedger mappings;
  };

  Steps preview_steps(const Preview& preview, Nanos end);

  const EventBus& bus_;
  Window window_;
  RangeTree tree_;
  OverlapFinder overlaps_;
  Trackers trackers_;
  Steps steps_;
  std::optional<Ledgers> ledgers_;
  AsyncLedger async_io_;
};

}  // namespace layertrace::derive
