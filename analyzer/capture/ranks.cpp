#include "analyzer/capture/ranks.h"

#include <map>
#include <set>

namespace layertrace::capture {
namespace {

using JobKind = std::pair<std::string, std::optional<std::int64_t>>;

JobKind kind_of(const Process& process) { return {process.job.launcher, process.job.ranks}; }

/// As under `srun torchrun`, where Slurm numbers the hosts and torchrun the workers on them.
bool launches(const Process& outer, const Process& inner) {
  if (outer.job.ranks && inner.job.ranks) return inner.job.ranks > outer.job.ranks;
  return outer.job.launcher != inner.job.launcher && outer.rank != inner.rank;
}

}  // namespace

void settle_ranks(std::span<Process> processes) {
  std::map<std::pair<std::string, std::optional<std::int64_t>>, const Process*> ranked;  // or its nearest such ancestor
  std::set<JobKind> outer_jobs;
  for (Process& process : processes) {
    const Process* above = ranked[{process.host, process.follows_exec ? process.pid : process.parent_pid}];
    if (above != nullptr && process.rank && launches(*above, process)) {
      outer_jobs.insert(kind_of(*above));
    } else if (above != nullptr && (!process.rank || (process.job.ranks && process.job.ranks < above->job.ranks))) {
      // It was given an environment without the variables, or with those of a small job of its own.
      process.rank = above->rank;
      process.job = above->job;
    }
    if (process.pid) ranked[{process.host, process.pid}] = process.rank ? &process : nullptr;
  }
  for (Process& process : processes) {
    if (!outer_jobs.contains(kind_of(process))) continue;
    process.rank.reset();
    process.job = {};
  }
}

}  // namespace layertrace::capture
