#pragma once

// What follows from joining GPU work to the calls that gave it.

#include "analyzer/derive/library_tracker.h"
#include "analyzer/derive/range_tree.h"
#include "analyzer/derive/steps.h"
#include "analyzer/model/gpu_events.h"

namespace layertrace::derive {

/// Where the host was when it launched something, or captured it into a graph.
struct Origin {
  RangeNodeId layer{};
  StackId stack{};
  OperationId operation{};
};

/// Every GpuWork is published again as this, in the same order and a little later.
struct PlacedWork {
  const GpuWork& work;
  Origin origin;
  std::optional<Moment> launch;
  std::uint64_t launch_serial = 0;  // rises with each call
  std::optional<std::size_t> step;  // among its process's Steps
  Phase phase = Phase::kUnknown;
  std::optional<Nanos> launch_duration;  // of its own call; none for a graph's node, and after a call's first work
  bool is_collective = false;            // a kernel that communicates, by its library call or its name
};

/// A graph ran work of a layer that the host did not enter.
struct LayerReplayed {
  Nanos time;
  RangeNodeId layer;
};

/// A library call with known FLOPs ran inside a layer.
struct LayerFlops {
  Nanos time;
  RangeNodeId layer;
  std::uint64_t flops;
};

/// Calls that gave the GPU work, of which CUPTI then delivered no record at all.
struct SubmissionsUnanswered {
  std::uint64_t count;
};

}  // namespace layertrace::derive
