#include "analyzer/analysis/analysis.h"

#include <algorithm>

namespace layertrace::analysis {

// Each is defined in the file of its name, and its parts lie in files that begin alike; growth* are those of leaks.
// None includes another's: what two of them need lives in derive/.
using Factory = std::unique_ptr<Analysis>(const Context&);
Factory make_steps;
Factory make_layers;
Factory make_marks;
Factory make_kernels;
Factory make_api_calls;
Factory make_copies;
Factory make_devices;
Factory make_gpu_coverage;
Factory make_library_calls;
Factory make_collectives;
Factory make_memory;
Factory make_leaks;
Factory make_leak_scans;
Factory make_files;
Factory make_memory_pools;
Factory make_cpu;
Factory make_system;
Factory make_startup;
Factory make_processes;
Factory make_operators;
Factory make_step_times;
Factory make_requests;
Factory make_device_time;
Factory make_collective_calls;
Factory make_steady_allocations;
Factory make_unfinished_calls;
Factory make_rank_use;
Factory make_hosts;

// They finish in this order, and three give later ones something as they do: layers its LayerPaths, collective_calls
// its ClockCompared to hosts, and steps its table to rank_use.
std::vector<std::unique_ptr<Analysis>> make_analyses(const Context& context) {
  std::vector<std::unique_ptr<Analysis>> analyses;
  analyses.push_back(make_steps(context));
  analyses.push_back(make_layers(context));
  analyses.push_back(make_marks(context));
  analyses.push_back(make_kernels(context));
  analyses.push_back(make_api_calls(context));
  analyses.push_back(make_copies(context));
  analyses.push_back(make_devices(context));
  analyses.push_back(make_gpu_coverage(context));
  analyses.push_back(make_library_calls(context));
  analyses.push_back(make_collectives(context));
  analyses.push_back(make_memory(context));
  analyses.push_back(make_leaks(context));
  analyses.push_back(make_leak_scans(context));
  analyses.push_back(make_files(context));
  analyses.push_back(make_memory_pools(context));
  analyses.push_back(make_cpu(context));
  analyses.push_back(make_system(context));
  analyses.push_back(make_startup(context));
  analyses.push_back(make_processes(context));
  analyses.push_back(make_operators(context));
  analyses.push_back(make_step_times(context));
  analyses.push_back(make_requests(context));
  analyses.push_back(make_device_time(context));
  analyses.push_back(make_collective_calls(context));
  analyses.push_back(make_steady_allocations(context));
  analyses.push_back(make_unfinished_calls(context));
  analyses.push_back(make_rank_use(context));
  analyses.push_back(make_hosts(context));
  return analyses;
}

bool Output::recorded(bool Recorded::*subject) const {
  return std::ranges::any_of(processes, [&](const Process* process) { return process->recorded.*subject; });
}

}  // namespace layertrace::analysis
