#include "analyzer/capture/tree_assessment.h"

#include <fmt/format.h>

namespace layertrace::capture {
namespace {

void report_missing(const Process& process, std::string_view relation, std::int64_t pid, Diagnostics& diagnostics) {
  diagnostics.add(
      Severity::kWarning, "missing_process",
      fmt::format("The {} of {}, pid {}, is not in this capture: its files were not copied, or it recorded nothing.",
                  relation, process.label(), pid));
}

void report_untraced(const Process& parent, std::string_view path, Diagnostics& diagnostics) {
  // Python's ctypes runs this static program just to list the system's libraries.
  if (path.ends_with("/ldconfig")) return;
  diagnostics.add(Severity::kWarning, "untraced_program",
                  fmt::format("{} ran {}, which was not recorded: it is static or setuid, its environment had no "
                              "LD_PRELOAD, or it could not write to the capture.",
                              parent.name(), path.empty() ? "a program" : path));
}

}  // namespace

void assess_process_tree(std::span<Process> processes, std::span<const Definitions> definitions,
                         Diagnostics& diagnostics) {
  std::map<std::pair<std::string, std::int64_t>, std::size_t> latest;
  std::vector<bool> continued(processes.size());
  for (std::size_t index = 0; index < processes.size(); ++index) {
    Process& process = processes[index];
    if (!process.pid) continue;
    const auto [entry, is_first] = latest.try_emplace({process.host, *process.pid}, index);
    process.follows_exec = !is_first && !process.forked && processes[entry->second].ending == Process::Ending::kExec;
    if (process.follows_exec) continued[entry->second] = true;
    entry->second = index;
  }
  // Then no new process gets a stream.
  if (diagnostics.has("size_cap")) return;
  for (std::size_t index = 0; index < processes.size(); ++index) {
    const Process& process = processes[index];
    if (process.ending == Process::Ending::kExec && !continued[index])
      report_untraced(process, definitions[index].exec_path, diagnostics);
    for (const Definitions::Child& child : definitions[index].children) {
      if (latest.contains({process.host, child.pid})) continue;
      if (child.path.empty()) {
        report_missing(process, "child", child.pid, diagnostics);
      } else {
        report_untraced(process, child.path, diagnostics);
      }
    }
    if (process.forked && process.parent_pid && !latest.contains({process.host, *process.parent_pid}))
      report_missing(process, "parent", *process.parent_pid, diagnostics);
  }
}

}  // namespace layertrace::capture
