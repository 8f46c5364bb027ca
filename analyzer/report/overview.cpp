#include "analyzer/report/overview.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "analyzer/derive/interval_union.h"

namespace layertrace::report {
namespace {

struct Summary {
  std::string command;
  std::uint64_t events = 0;
  std::uint64_t lost = 0;
  bool more_may_be_lost = false;
  std::size_t processes = 0;
  Nanos start = std::numeric_limits<Nanos>::max();
  Nanos end = 0;
  bool is_in_part = false;
  std::vector<std::string> left_out;  // of every process
};

/// The time in which no process was being recorded. None if recording never resumed.
std::optional<Nanos> paused_time(std::vector<const Process*> processes, const Summary& summary) {
  if (!summary.is_in_part) return {};
  std::ranges::sort(processes, {}, &Process::start);
  derive::IntervalUnion recorded;
  for (const Process* process : processes)
    recorded.add(std::max(process->start, summary.start), std::min(process->end, summary.end));
  const Nanos paused = summary.end - summary.start - recorded.total();
  return paused > 0 ? std::optional(paused) : std::nullopt;
}

}  // namespace

Table make_summary_table(const std::vector<const Process*>& processes, Window window, const Diagnostics& diagnostics) {
  Summary summary;
  std::set<std::pair<std::string, std::optional<std::int64_t>>> counted;
  for (const Process* process : processes) {
    if (summary.command.empty()) summary.command = process->command;
    summary.events += process->events;
    summary.lost += process->lost_events;
    summary.more_may_be_lost = summary.more_may_be_lost || process->more_may_be_lost;
    const bool continues = process->follows_exec || process->stretch.index != 0;
    summary.processes += counted.emplace(process->host, process->pid).second || !continues ? 1 : 0;
    summary.is_in_part = summary.is_in_part || process->stretch.is_part();
    if (process == processes.front()) summary.left_out = process->stretch.left_out;
    std::erase_if(summary.left_out,
                  [&](const std::string& name) { return std::ranges::count(process->stretch.left_out, name) == 0; });
    summary.start = std::min(summary.start, window.start_of(*process));
    summary.end = std::max(summary.end, window.end_of(*process));
  }
  const std::optional<Nanos> paused = paused_time(processes, summary);
  const bool is_counted = !summary.more_may_be_lost && !diagnostics.has("truncated") &&
                          !diagnostics.has("unreadable") && !diagnostics.has("gpu_records_missing");
  return make_table<Summary>(
      "summary", "The whole report, in one row.", std::array{summary},
      {{"command", Unit::kText, "The first process's arguments.",
        [](const Summary& row) { return null_if_empty(row.command); }},
       {"events", Unit::kCount, "Calls and pieces of GPU work, each once, whatever the window.", &Summary::events},
       {"dropped_events", Unit::kCount,
        "Events lost, in recording or since. Null if some were lost that nothing counted.",
        [&](const Summary& row) { return null_unless(is_counted, row.lost); }},
       {"processes", Unit::kCount, "Processes. One that calls exec counts once.", &Summary::processes},
       {"wall_ns", Unit::kNanos, "From the first record to the last, less paused_ns.",
        [&](const Summary& row) { return row.end - row.start - paused.value_or(0); }},
       {"from_ns", Unit::kNanos, "The start of the window, if --from gave one.",
        [&](const Summary& /*row*/) { return null_unless(window.from != 0, window.from); }},
       {"to_ns", Unit::kNanos, "Its end, if --to gave one.",
        [&](const Summary& /*row*/) { return null_unless(window.to != Window{}.to, window.to); }},
       {"complete", Unit::kFlag, "Whether nothing is lost or damaged, and every process's end was recorded.",
        [&](const Summary& /*row*/) { return !diagnostics.has_errors(); }},
       {"in_part", Unit::kFlag, "Whether recording began after a process did, paused, or overwrote its oldest events.",
        &Summary::is_in_part},
       {"paused_ns", Unit::kNanos, "Time between recorded stretches. Null if recording never resumed.",
        [&](const Summary& /*row*/) { return paused; }},
       {"left_out", Unit::kText,
        "Subjects that were not recorded of any process, as --only or --skip chose, with commas between.",
        [](const Summary& row) { return null_if_empty(fmt::format("{}", fmt::join(row.left_out, ","))); }}});
}

void add_score(Table& summary, std::optional<int> score) {
  summary.columns.push_back(
      {"score", Unit::kId,
       "100, less the share of the time that findings put at stake. Null where the run cannot be judged."});
  summary.rows.add_column(score);
}

Table make_diagnostics_table(const Diagnostics& diagnostics) {
  constexpr std::array kSeverities{"info", "warning", "error"};
  return make_table<Diagnostic>(
      "diagnostics", "Each limit of this capture.", diagnostics.list(),
      {{"severity", Unit::kText, "info, warning, or error where the capture is incomplete.",
        [&](const Diagnostic& row) { return kSeverities[index_of(row.severity)]; }},
       {"code", Unit::kText, "A name for the kind of limit, which scripts may rely on.", &Diagnostic::code},
       {"message", Unit::kText, "What is missing, why, and what to do.", &Diagnostic::message}});
}

}  // namespace layertrace::report
