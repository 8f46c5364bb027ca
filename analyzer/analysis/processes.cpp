// Who was recorded: processes, threads and modules.

#include <fmt/format.h>

#include <map>
#include <set>

#include "analyzer/analysis/analysis.h"

namespace layertrace::analysis {
namespace {

class ProcessAnalysis final : public Analysis {
 public:
  explicit ProcessAnalysis(const Context& context) : catalog_(context.catalog) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { stalls_of_current_ = &stalls_[&event.process]; });
    context.bus.on<RecorderStall>([this](const RecorderStall& stall) {
      stalls_of_current_->total += stall.duration;
      stalls_of_current_->longest = std::max(stalls_of_current_->longest, stall.duration);
    });
  }

  void finish(Output& output) override {
    output.tables.push_back(processes(output));
    output.tables.push_back(threads(output));
    output.tables.push_back(modules(output));
    for (const Process* process : output.processes) {
      // The pauses are only a part of what recording costs, but they are the part that is measured.
      if (stalls_[process].total * 20 <= process->end - process->start) continue;
      output.diagnostics.add(
          Severity::kInfo, "heavy_recording",
          fmt::format("True times: {} made calls so fast that recording them slowed it; writing alone took {}.",
                      process->label(), humanize(static_cast<double>(stalls_[process].total), Unit::kNanos)));
    }
  }

 private:
  struct Stalls {
    Nanos total = 0;
    Nanos longest = 0;
  };

  Table processes(const Output& output) {
    using Row = const Process*;
    constexpr std::array kEdges{"", "schedule", "request", "size_cap", "slow_output", "overwritten", "skipped"};
    constexpr std::array kEndings{"", "exit", "exec"};
    return make_table<Row>(
        "processes", "Each program that ran. An exec begins a new row, and so does recording after a pause.",
        output.processes,
        {{"pid", Unit::kId, "Its process id.", &Process::pid},
         {"parent_pid", Unit::kId, "Its parent's.", &Process::parent_pid},
         {"host", Unit::kText, "The machine's name.", [](Row row) { return null_if_empty(row->host); }},
         {"executable", Unit::kText, "The program's file.", [](Row row) { return null_if_empty(row->executable); }},
         {"command", Unit::kText, "Its arguments, with secrets masked. For an imported trace, its file and name.",
          [](Row row) { return null_if_empty(row->command); }},
         {"forked", Unit::kFlag, "Whether it began as a copy of its parent.",
          [](Row row) { return null_unless(!row->imported, row->forked); }},
         {"start_ns", Unit::kNanos, "When its recording began, since the capture did.", &Process::start},
         {"duration_ns", Unit::kNanos, "From then to its last record.", [](Row row) { return row->end - row->start; }},
         {"ending", Unit::kText, "exit or exec; null if it was killed, is still running, was paused or is imported.",
          [&](Row row) { return null_if_empty(kEndings[index_of(row->ending)]); }},
         {"exit_status", Unit::kId, "What it passed to exit.", &Process::exit_status},
         {"events", Unit::kCount, "Calls recorded.", &Process::events},
         {"stall_ns", Unit::kNanos, "Time that its threads spent compressing and writing their events.",
          [&](Row row) { return null_unless(!row->imported, stalls_[row].total); }},
         {"longest_stall_ns", Unit::kNanos, "The longest such pause.",
          [&](Row row) { return null_unless(!row->imported, stalls_[row].longest); }},
         {"imported", Unit::kFlag, "Whether it is from another profiler's trace.", &Process::imported},
         {"rank", Unit::kId,
          "Its rank in a distributed job, from its launcher or its trace. Children have their parent's.",
          &Process::rank},
         {"job_ranks", Unit::kCount, "How many ranks that job has.", [](Row row) { return row->job.ranks; }},
         {"local_rank", Unit::kId, "Its number among those on its machine.",
          [](Row row) { return row->job.local_rank; }},
         {"launcher", Unit::kText, "Whose variables gave those three.",
          [](Row row) { return null_if_empty(row->job.launcher); }},
         {"began_by", Unit::kText, "If recording began after it did: schedule, request, slow_output or overwritten.",
          [&](Row row) { return null_if_empty(kEdges[index_of(row->stretch.began)]); }},
         {"paused_by", Unit::kText, "If recording stopped before it did: schedule, request, size_cap or slow_output.",
          [&](Row row) { return null_if_empty(kEdges[index_of(row->stretch.ended)]); }},
         {"overwritten_events", Unit::kCount,
          "Its earlier calls that the flight recorder overwrote. They are not lost events.", [](Row row) {
            return null_unless(row->stretch.began == Edge::kOverwritten || row->stretch.overwritten_events != 0,
                               row->stretch.overwritten_events);
          }}});
  }

  static Table threads(const Output& output) {
    using Row = std::pair<const Process*, const Thread*>;
    std::vector<Row> rows;
    for (const Process* process : output.processes) {
      for (const auto& [id, thread] : process->threads) {
        if (thread.events != 0) rows.emplace_back(process, &thread);
      }
    }
    return make_table<Row>(
        "threads", "Each thread that made a recorded call.", rows,
        {{"pid", Unit::kId, "Its process.", [](const Row& row) { return row.first->pid; }},
         {"tid", Unit::kId, "The kernel's id for it.", [](const Row& row) { return row.second->tid; }},
         {"name", Unit::kText, "Its last name, from pthread_setname_np or NVTX.",
          [](const Row& row) { return null_if_empty(row.second->name); }},
         {"events", Unit::kCount, "Calls recorded.", [](const Row& row) { return row.second->events; }},
         {"first_ns", Unit::kNanos, "The first, since the capture began.",
          [](const Row& row) { return row.second->first_event; }},
         {"last_ns", Unit::kNanos, "The last.", [](const Row& row) { return row.second->last_event; }}});
  }

  Table modules(const Output& output) const {
    using Row = std::pair<std::string, std::string>;
    std::set<Row> rows;
    for (const Process* process : output.processes) {
      for (const ModuleId id : process->modules) rows.emplace(catalog_[id].path, catalog_[id].build_id);
    }
    return make_table<Row>(
        "modules", "Each program and library that was loaded at a start or an exit, or appears in a stack.", rows,
        {{"path", Unit::kText, "On the recorded machine.", &Row::first},
         {"build_id", Unit::kText, "Null if it has none.", [](const Row& row) { return null_if_empty(row.second); }}});
  }

  const Catalog& catalog_;
  std::map<const Process*, Stalls> stalls_;
  Stalls* stalls_of_current_ = nullptr;
};

}  // namespace

std::unique_ptr<Analysis> make_processes(const Context& context) { return std::make_unique<ProcessAnalysis>(context); }

}  // namespace layertrace::analysis
