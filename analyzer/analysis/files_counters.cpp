#include "analyzer/analysis/files_counters.h"

#include <fmt/format.h>

#include "analyzer/derive/fork_start.h"
#include "analyzer/model/io_events.h"

namespace layertrace::analysis {

IoCounters::IoCounters(const Context& context) : context_(context) {
  context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
  context.bus.on<FileAccess>(
      [this](const FileAccess& access) { add(access.action, static_cast<std::int64_t>(access.bytes)); });
  // The kernel leaves asynchronous IO out of these two counters.
  context.bus.on<RoutedTransfer>([this](const RoutedTransfer& transfer) {
    if (transfer.is_async) add(transfer.action, -static_cast<std::int64_t>(transfer.bytes));
  });
  context.bus.on<StorageFetch>(
      [this](const StorageFetch& fetch) { since_sample_[kFetched] += static_cast<std::int64_t>(fetch.bytes); });
  context.bus.on(this, &IoCounters::on_sample);
}

void IoCounters::add(FileAction action, std::int64_t bytes) {
  if (action == FileAction::kRead) since_sample_[kRead] += bytes;
  if (action == FileAction::kWrite) since_sample_[kWritten] += bytes;
}

void IoCounters::on_sample(const SystemSample& sample) {
  if (const auto fork = derive::ForkStart::of(*process_, sample, context_.window))
    last_sample_.emplace(sample).counters = fork->counters;
  if (last_sample_ && (context_.covers(last_sample_->time) || last_sample_->time < 0)) {
    const ProcessCounters added = sample.counters.since(last_sample_->counters);
    // A reaped child's calls join its parent's.
    const bool is_own = added.faults_of_children == 0;
    const std::array<Reading, 3> readings{is_own ? added.read_bytes : Reading(), is_own ? added.write_bytes : Reading(),
                                          added.storage_read_bytes};
    for (std::size_t counter = 0; counter < readings.size(); ++counter) {
      const Reading& reading = readings[counter];
      if (!reading) continue;
      current_[counter].is_known = true;
      current_[counter].counted += *reading;
      current_[counter].attributed += since_sample_[counter];
      current_[counter].covered += sample.time - last_sample_->time;
    }
  }
  since_sample_ = {};
  last_sample_ = sample;
}

std::optional<std::uint64_t> IoCounters::unexplained_fetches() const {
  const Balance& fetched = current_[kFetched];
  if (!fetched.is_known || !last_sample_ || last_sample_->occasion != SystemSample::Occasion::kEnd) return {};
  return std::max<std::int64_t>(fetched.counted - fetched.attributed, 0);
}

void IoCounters::end_process(const Process& process, std::uint64_t fetched_for_files) {
  current_[kFetched].attributed = static_cast<std::int64_t>(fetched_for_files);
  const bool has_last_sample = last_sample_ && last_sample_->occasion == SystemSample::Occasion::kEnd;
  const Nanos end = has_last_sample ? last_sample_->time : context_.window.end_of(process);
  const Nanos life = process.imported ? 0 : end - context_.window.start_of(process);
  for (std::size_t counter = 0; counter < totals_.size(); ++counter) {
    const Balance& balance = current_[counter];
    Balance& total = totals_[counter];
    total.is_known |= balance.is_known;
    total.counted += balance.counted;
    total.unattributed += std::max<std::int64_t>(balance.counted - balance.attributed, 0);
    total.left_out += std::max<Nanos>(life - balance.covered, 0);
  }
  current_ = {};
  since_sample_ = {};
  last_sample_.reset();
}

void IoCounters::finish(Output& output) const {
  std::vector<Counter> rows;
  if (output.recorded(&Recorded::files)) rows = {kRead, kWritten, kFetched};
  const auto bytes = [this](std::int64_t Balance::*member) {
    return [this, member](Counter counter) { return null_unless(totals_[counter].is_known, totals_[counter].*member); };
  };
  output.tables.push_back(make_table<Counter>(
      "io_counters", "Each of the kernel's counters of IO, summed over processes, against what was recorded.", rows,
      {{"counter", Unit::kText,
        "read or write: through such calls, on any descriptor. storage_read: fetched, by any route.",
        [](Counter counter) {
          return std::array{"read", "write", "storage_read"}[counter];
        }},
       {"total_bytes", Unit::kBytes, "The kernel's count, less the shim's own reads and writes.",
        bytes(&Balance::counted)},
       {"unattributed_bytes", Unit::kBytes, "The part that is in no row of files.", bytes(&Balance::unattributed)},
       {"left_out_ns", Unit::kNanos,
        "Time that is in neither: without samples, or in which a child's counts were added.",
        [this](Counter counter) { return totals_[counter].left_out; }}}));
  if (rows.empty()) return;

  const auto note = [&](Counter counter, std::string_view rest) {
    constexpr std::int64_t kWorthSaying = 1 << 20;
    const Balance& total = totals_[counter];
    if (total.unattributed < std::max(kWorthSaying, total.counted / 20)) return;
    output.diagnostics.add(
        Severity::kInfo, "unattributed_io",
        fmt::format("IO: {} {}", humanize(static_cast<double>(total.unattributed), Unit::kBytes), rest));
  };
  note(kRead, "was read by calls that passed no hook, such as raw system calls and libc's own.");
  note(kWritten, "was written by calls that passed no hook, such as raw system calls and libc's own.");
  note(kFetched, "came from storage for no known file. Libraries and directories are among the causes.");
  if (!totals_[kRead].is_known) {
    output.diagnostics.add(Severity::kInfo, "uncounted_io",
                           "IO: raw system calls, and the loader's and libc's own reads. No counter tells how much.");
  }
}

}  // namespace layertrace::analysis
