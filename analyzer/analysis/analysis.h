#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "analyzer/derive/layer_names.h"
#include "analyzer/derive/library_tracker.h"
#include "analyzer/derive/range_tracker.h"
#include "analyzer/model/events.h"
#include "analyzer/model/source.h"
#include "analyzer/table/table.h"

namespace layertrace::analysis {

struct Context {
  /// Events before the window are published too, since they decide what is live and what is open within it.
  bool covers(Nanos time) const { return time >= window.from; }

  EventBus& bus;
  const Catalog& catalog;
  const std::vector<const Process*>& processes;
  const derive::RangeTree& ranges;
  const derive::RangeTracker& open_ranges;
  const derive::LibraryTracker& libraries;
  Window window;
  derive::LayerNames names;

  /// One stack for all that are the same in the source. It may read symbols, so ask only after aggregating.
  std::function<StackId(StackId)> merge_stack;
};

struct Output {
  /// Whether the subject was recorded for any of the processes.
  bool recorded(bool Recorded::*subject) const;

  Cell allocation_stack(Space space, StackId id) const { return (is_cuda(space) ? cuda_stack : stack)(id); }

  const std::vector<const Process*>& processes;
  const std::function<Cell(StackId)>& stack;
  /// The same for a CUDA call, without the frames of a static runtime or of nvcc's stubs.
  const std::function<Cell(StackId)>& cuda_stack;
  Tables& tables;
  Diagnostics& diagnostics;
};

/// Subscribes to events and facts when it is made, sees the processes one after another, and then gives its tables.
class Analysis {
 public:
  virtual ~Analysis() = default;
  virtual void finish(Output& output) = 0;
};

/// One of each, in the order of their tables.
std::vector<std::unique_ptr<Analysis>> make_analyses(const Context& context);

}  // namespace layertrace::analysis
