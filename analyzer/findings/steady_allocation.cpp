// CUDA memory that most steps allocate afresh.

#include <fmt/format.h>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/process_key.h"

namespace layertrace::findings {
namespace {

double time_in_steps_of(const Tables& tables, const ProcessKey& process) {
  double total = 0;
  for (const Table::Row& step : table_named(tables, "steps").all())
    total += ProcessKey(step) == process ? step["duration_ns"].number() : 0;
  return total;
}

}  // namespace

void steady_allocation(const Tables& tables, std::vector<Finding>& found) {
  constexpr double kFewestSteps = 3;
  constexpr double kLeastShare = 0.02;
  for (const Table::Row& row : table_named(tables, "steady_allocations").all()) {
    // A cache that still grows now and then does not allocate in most steps.
    const double steps = row["steps"].number();
    if (steps < kFewestSteps || 2 * steps < row["steady_steps"].number()) continue;

    // A free waits for the GPU's work, which has to be done anyway.
    const bool knows_gpu = !row["gpu_idle_ns"].is_null();
    const std::string_view cost = knows_gpu ? "gpu_idle_ns" : "allocating_ns";
    const double lost = row[cost].number();
    if (lost < kLeastShare * time_in_steps_of(tables, ProcessKey(row))) continue;

    const bool is_pinned = row["space"].text() == "pinned";
    const std::vector<Frame> frames = row["stack"].frames();
    found.push_back(
        {.code = "steady_allocation",
         .subject = frames.empty() ? std::string(row["functions"].text()) : describe_site(frames),
         .title = fmt::format("{} memory is allocated step after step", is_pinned ? "Pinned" : "Device"),
         .message = fmt::format(
             "{} of {} steps after the warm-up allocated {} memory, {} in all{}. {} {} in {}.", row.human("steps"),
             row.human("steady_steps"), row["space"].text(), counted(row["allocations"].number(), "time"),
             frames.empty() ? "" : ", most often from " + describe_origin(frames),
             knows_gpu ? "The GPU stood idle for" : "Allocating took", row.human(cost), row["functions"].text()),
         .advice = is_pinned ? "Pin a staging buffer once, and use it again."
                             : "Allocate once and keep the buffers, or take them from a pool: cudaMallocAsync, or the "
                               "framework's caching allocator.",
         .stake = {Resource::kHost, lost, working_time(tables)}});
  }
}

}  // namespace layertrace::findings
