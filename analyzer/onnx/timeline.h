#pragma once

#include <deque>

#include "analyzer/model/diagnostics.h"
#include "analyzer/onnx/layers.h"
#include "analyzer/onnx/run_log.h"

namespace layertrace::onnx {

/// The runs of one process with their nodes inside them, on the capture's clock.
struct Timeline {
  enum class What : std::uint8_t { kPassBegin, kPlainPassBegin, kPassEnd, kNodeBegin, kNodeEnd };

  struct Edge : Moment {
    What what;
    bool is_profiled = false;        // of a pass, even if the profile was then lost
    std::uint16_t modules_open = 0;  // those of a node's that are open already, around the node whose subgraph it is in
    std::uint32_t model;
    std::uint32_t call = 0;
  };

  Timeline(const RunLog& log, const Process& process, ModelNames& names, Catalog& catalog, Diagnostics& diagnostics);

  std::deque<Layers> models;
  std::vector<Edge> edges;  // in time order
};

}  // namespace layertrace::onnx
