#pragma once

// What the report's tables sum away: the time of each layer and kernel in each step.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/derive/gpu_facts.h"
#include "analyzer/report/guest.h"

namespace layertrace::report {

/// Nanoseconds in each sampled step. Zero, or past the end, where the thing did not run.
using Times = std::vector<float>;

struct Samples {
  std::vector<std::size_t> steps;        // the row of `steps` that each place in Times is of
  std::set<std::size_t> undrawn;         // the places that are there only because they were wanted
  std::map<std::string, Times> host;     // by path: time in the layer, with its children
  std::map<std::string, Times> gpu;      // by path: kernels launched in the layer, and in none of its children
  std::map<std::string, Times> kernels;  // by kernel_key
};

/// The three, a line each.
std::string kernel_key(std::string_view name, std::string_view grid, std::string_view block);
std::array<std::string, 3> split_kernel_key(const std::string& key);

/// Listens while a report is built. Of a long run it takes steps from all along, so its memory is bounded.
class StepSampler {
 public:
  /// `wanted` are rows of `steps` to take whether or not they are drawn.
  explicit StepSampler(std::set<std::size_t> wanted = {}) : wanted_(std::move(wanted)) {}

  /// To pass to build_report.
  Guest guest();

  /// Once the report is done.
  Samples take();

 private:
  struct Call {
    Nanos start;
    Nanos end;
    float total;
    derive::RangeNodeId layer;
    ThreadId thread;
  };
  using Shape = std::array<std::uint32_t, 3>;

  void listen(const analysis::Context& context);
  void on_steps(const derive::Steps& steps);
  void on_call(const Call& call);
  void on_work(const derive::PlacedWork& placed);

  std::set<std::size_t> wanted_;
  const Catalog* catalog_ = nullptr;
  Samples samples_;
  std::size_t earlier_steps_ = 0;
  HashMap<derive::RangeNodeId, Times> host_;
  HashMap<derive::RangeNodeId, Times> gpu_;
  std::map<std::tuple<NameId, Shape, Shape>, Times> kernels_;

  // Of the current process.
  std::optional<derive::Steps> steps_;
  std::vector<std::optional<std::size_t>> places_;  // of each step in Times
  std::deque<Call> early_calls_;                    // of inferred layers, which are found before the steps are
};

}  // namespace layertrace::report
