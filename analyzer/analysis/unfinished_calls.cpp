// What each thread was doing when its process was killed, crashed or ended, or is doing now.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/analysis/analysis.h"
#include "analyzer/model/unfinished_call.h"

namespace layertrace::analysis {
namespace {

struct Row : CallUnfinished {
  const Process* process;
  Thread caller;
};

std::string describe(const Row& row) {
  std::string text = fmt::format("Thread {} of {} was last in {}", row.caller.tid.value_or(0), row.process->label(),
                                 row.call.empty() ? "a call" : fmt::format("a call to {}", row.call));
  if (!row.path.empty()) text += fmt::format(" {}", row.path);
  if (row.bytes) text += fmt::format(" ({})", humanize(static_cast<double>(*row.bytes), Unit::kBytes));
  if (row.start) text += fmt::format(", which began at {}", humanize(static_cast<double>(*row.start), Unit::kNanos));
  return text + (row.start ? " and has not returned." : ", which has not returned.");
}

class UnfinishedCallAnalysis final : public Analysis {
 public:
  explicit UnfinishedCallAnalysis(const Context& context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { current_ = &event.process; });
    context.bus.on<CallUnfinished>([this, to = context.window.to](const CallUnfinished& call) {
      const auto thread = current_->threads.find(call.thread);
      if (thread != current_->threads.end() && call.start.value_or(thread->second.last_event) <= to)
        rows_.push_back({call, current_, thread->second});
    });
  }

  void finish(Output& output) override {
    output.tables.push_back(make_table<Row>(
        "unfinished_calls", "The call that each thread was in when its process ended, or is in now.", rows_,
        {{"pid", Unit::kId, "Its process.", [](const Row& row) { return row.process->pid; }},
         {"tid", Unit::kId, "Its thread.", [](const Row& row) { return row.caller.tid; }},
         {"thread", Unit::kText, "That thread's name.", [](const Row& row) { return null_if_empty(row.caller.name); }},
         {"call", Unit::kText,
          "allocate, free, map, unmap, open, close, duplicate, sync, read, write, flush or copy; or a function of "
          "CUDA or a library.",
          [](const Row& row) { return null_if_empty(row.call); }},
         {"path", Unit::kText, "Its file; for a copy, the source.",
          [](const Row& row) { return null_if_empty(row.path); }},
         {"request_bytes", Unit::kBytes, "What it asked for.", [](const Row& row) { return row.bytes; }},
         {"start_ns", Unit::kNanos, "When it began, since the capture did. Heap calls are not timed.",
          [](const Row& row) { return row.start; }}}));
    // At an orderly end, idle workers are in a call as a matter of course.
    std::erase_if(rows_, [](const Row& row) { return row.process->ending != Process::Ending::kUnknown; });
    // Only the first few are told, and a thread inside the allocator is the likeliest to have crashed.
    std::ranges::stable_partition(rows_, [](const Row& row) { return !row.start; });
    for (const Row& row : rows_) {
      const bool points_on = &row == rows_.data() && rows_.size() > 1;
      output.diagnostics.add(Severity::kWarning, "call_in_progress",
                             describe(row) + (points_on ? " --table unfinished_calls has every thread's." : ""));
    }
  }

 private:
  const Process* current_ = nullptr;
  std::vector<Row> rows_;
};

}  // namespace

std::unique_ptr<Analysis> make_unfinished_calls(const Context& context) {
  return std::make_unique<UnfinishedCallAnalysis>(context);
}

}  // namespace layertrace::analysis
