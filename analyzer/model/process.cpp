#include "analyzer/model/process.h"

#include <fmt/format.h>

namespace layertrace {

std::string Process::name() const { return executable.substr(executable.rfind('/') + 1); }

std::string Process::label() const {
  if (imported && (!pid || executable.empty())) return pid ? fmt::format("pid {} of {}", *pid, command) : command;
  if (!pid) return "an unnamed process";
  return fmt::format("{} ({}pid {})", name(), rank ? fmt::format("rank {}, ", *rank) : "", *pid);
}

std::size_t count_processes(const std::set<const Process*>& processes) {
  std::size_t whole = 0;
  std::set<std::pair<std::string_view, std::optional<std::int64_t>>> paused;
  for (const Process* process : processes) {
    if (process->stretch.is_part()) {
      paused.emplace(process->host, process->pid);
    } else {
      ++whole;
    }
  }
  return whole + paused.size();
}

}  // namespace layertrace
