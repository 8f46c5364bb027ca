// What the kernel counted for each process: in all, and over time.

#include <deque>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/fork_start.h"
#include "analyzer/derive/sampled_interval.h"
#include "analyzer/derive/time_slices.h"
#include "analyzer/model/system_events.h"

namespace layertrace::analysis {
namespace {

using derive::ForkStart;

/// From one sample to a later one, or from a fork to a sample.
struct Stretch {
  bool has_two_ends() const { return samples > 1 || begins_at_fork; }
  ProcessCounters added() const { return has_two_ends() ? last.counters.since(first_counters) : ProcessCounters(); }
  std::optional<Nanos> duration() const { return start ? std::optional(last.time - *start) : std::nullopt; }

  Cell cpu_share() const {
    // A first sample has the time at which the shim began to start, and the processor time of all that it then did.
    constexpr Nanos kLongBesideShimsStart = 20'000'000;
    const Reading used = derive::cpu_time_of(added());
    const std::optional<Nanos> time = duration();
    return used && time && (samples > 1 || *time >= kLongBesideShimsStart) ? ratio(*used, *time) : Cell();
  }

  void add(const SystemSample& sample, const std::optional<ForkStart>& fork) {
    if (samples++ == 0) {
      begins_at_fork = fork.has_value();
      start = fork ? fork->time : sample.time;
      first_counters = fork ? fork->counters : sample.counters;
      longest_gap = sample.time - start.value_or(sample.time);
    } else {
      longest_gap = std::max(longest_gap, sample.time - last.time);
    }
    // The kernel's own peak is of the whole run, so it counts only where it rose.
    const bool rose = sample.occasion == SystemSample::Occasion::kStart ||
                      (last.highest_rss_bytes && sample.highest_rss_bytes > last.highest_rss_bytes);
    peak_rss = std::max({peak_rss, sample.rss_bytes, rose ? sample.highest_rss_bytes : Reading()});
    counters.update(sample.counters);
    last = sample;
  }

  /// One that begins where this ends.
  Stretch next() const {
    Stretch following{process, last.time, counters, counters, last};
    following.samples = 1;
    return following;
  }

  const Process* process = nullptr;
  std::optional<Nanos> start;  // none for a fork that no hook saw
  ProcessCounters first_counters;
  ProcessCounters counters;  // the latest that could be read of each, for the next stretch to begin with
  SystemSample last{};
  std::uint64_t samples = 0;
  Nanos longest_gap = 0;
  Reading peak_rss;
  bool begins_at_fork = false;
};

struct Life : Stretch {
  SystemSample fullest{};  // the one with the least RAM available
  Reading peak_swap;
  Reading peak_threads;
};

template <class Row>
void add_counter_columns(std::vector<ColumnOf<Row>>& columns) {
  using C = ProcessCounters;
  const auto added = [](Reading C::*counter) { return [counter](const Row& row) { return row.added().*counter; }; };
  columns.insert(
      columns.end(),
      {{"cpu_share", Unit::kShare, "user_ns and system_ns over duration_ns. Each busy core is 1.",
        [](const Row& row) { return row.cpu_share(); }},
       {"user_ns", Unit::kNanos, "Processor time in the program and the shim.", added(&C::user_ns)},
       {"system_ns", Unit::kNanos, "Processor time in the kernel.", added(&C::system_ns)},
       {"minor_faults", Unit::kCount, "Page faults that needed no storage.", added(&C::minor_faults)},
       {"major_faults", Unit::kCount, "Those that waited for it.", added(&C::major_faults)},
       {"voluntary_switches", Unit::kCount, "Times that a thread waited.", added(&C::voluntary_switches)},
       {"involuntary_switches", Unit::kCount, "Times that one was preempted.", added(&C::involuntary_switches)},
       {"read_bytes", Unit::kBytes, "Through read and its like, on any descriptor, as the kernel counts them.",
        added(&C::read_bytes)},
       {"write_bytes", Unit::kBytes, "The same for writes. The shim's own are left out of both.",
        added(&C::write_bytes)},
       {"read_calls", Unit::kCount, "Those reads.", added(&C::read_calls)},
       {"write_calls", Unit::kCount, "Those writes.", added(&C::write_calls)},
       {"includes_children", Unit::kFlag, "Whether it reaped a child, all of whose IO is then in those four.",
        [](const Row& row) {
          const Reading faults = row.added().faults_of_children;
          return null_unless(faults.has_value(), faults > 0);
        }},
       {"storage_read_bytes", Unit::kBytes, "Fetched from storage for its own calls and faults, with read-ahead.",
        added(&C::storage_read_bytes)},
       {"storage_write_bytes", Unit::kBytes, "Bound for storage. The capture's own bytes are among them.",
        added(&C::storage_write_bytes)}});
}

template <class Row>
void add_ram_columns(std::vector<ColumnOf<Row>>& columns, const SystemSample& (*sample)(const Row&)) {
  columns.insert(columns.end(),
                 {{"ram_available_bytes", Unit::kBytes, "What more could be had without swapping.",
                   [=](const Row& row) { return sample(row).ram_available_bytes; }},
                  {"ram_used_bytes", Unit::kBytes, "By every process in ram_scope, less the cache of files.",
                   [=](const Row& row) { return sample(row).ram_used_bytes; }},
                  {"ram_total_bytes", Unit::kBytes, "The cgroup's limit, or the machine's RAM.",
                   [=](const Row& row) { return sample(row).ram_total_bytes; }},
                  {"ram_scope", Unit::kText, "cgroup if one has a limit below the machine's RAM; else machine.",
                   [=](const Row& row) {
                     return null_unless(sample(row).ram_total_bytes.has_value(),
                                        sample(row).is_limited ? "cgroup" : "machine");
                   }}});
}

class SystemAnalysis final : public Analysis {
 public:
  explicit SystemAnalysis(const Context& context) : context_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) {
      process_ = &event.process;
      slices_ = derive::TimeSlices(event.process, context_.window);
    });
    context.bus.on(this, &SystemAnalysis::on_sample);
  }

  void finish(Output& output) override {
    output.tables.push_back(totals());
    output.tables.push_back(over_time());
  }

 private:
  void on_sample(const SystemSample& sample) {
    if (!context_.covers(sample.time)) return;
    if (lives_.empty() || lives_.back().process != process_) {
      lives_.push_back({{process_}, sample});
      stretches_.push_back({process_});
    } else if (stretches_.back().samples == 1 ||
               slices_.index(sample.time) != slices_.index(stretches_.back().last.time)) {
      stretches_.push_back(stretches_.back().next());
    }
    const std::optional<ForkStart> fork = ForkStart::of(*process_, sample, context_.window);
    stretches_.back().add(sample, fork);
    Life& life = lives_.back();
    life.add(sample, fork);
    life.peak_swap = std::max(life.peak_swap, sample.swap_bytes);
    life.peak_threads = std::max(life.peak_threads, sample.threads);
    const Reading& least = life.fullest.ram_available_bytes;
    if (sample.ram_available_bytes && (!least || sample.ram_available_bytes < least)) life.fullest = sample;
  }

  Table totals() const {
    std::vector<ColumnOf<Life>> columns{
        {"pid", Unit::kId, "The process.", [](const Life& row) { return row.process->pid; }},
        {"program", Unit::kText, "Its name.", [](const Life& row) { return row.process->name(); }},
        {"duration_ns", Unit::kNanos, "From its fork or first sample to its last. Null if no hook saw the fork.",
         &Life::duration},
        {"peak_rss_bytes", Unit::kBytes, "The most that was resident, between samples too.", &Life::peak_rss}};
    add_counter_columns(columns);
    columns.push_back(
        {"ram_ns", Unit::kNanos, "The sample with the least RAM available, which the next four are of.",
         [](const Life& row) { return null_unless(row.fullest.ram_available_bytes.has_value(), row.fullest.time); }});
    add_ram_columns<Life>(columns, [](const Life& row) -> const SystemSample& { return row.fullest; });
    columns.insert(columns.end(),
                   {{"peak_swap_bytes", Unit::kBytes, "The most that a sample found swapped out.", &Life::peak_swap},
                    {"peak_threads", Unit::kCount, "The most threads in one.", &Life::peak_threads},
                    {"samples", Unit::kCount, "Samples taken.", &Life::samples},
                    {"longest_gap_ns", Unit::kNanos, "Between two. A process that makes no call is not sampled.",
                     [](const Life& row) { return null_unless(row.samples > 1, row.longest_gap); }}});
    return make_table<Life>("system",
                            "What the kernel counted for each process, from its fork or first sample to its last.",
                            lives_, columns);
  }

  Table over_time() const {
    const auto last = [](Reading SystemSample::*figure) {
      return [figure](const Stretch& row) { return row.last.*figure; };
    };
    std::vector<ColumnOf<Stretch>> columns{
        {"pid", Unit::kId, "The process.", [](const Stretch& row) { return row.process->pid; }},
        {"time_ns", Unit::kNanos, "Since the capture began.", [](const Stretch& row) { return row.last.time; }},
        {"duration_ns", Unit::kNanos, "Since the row before or the fork, which is what the counters cover.",
         [](const Stretch& row) { return row.has_two_ends() ? Cell(row.duration()) : Cell(); }},
        {"rss_bytes", Unit::kBytes, "Resident memory: the sum of the next three.", last(&SystemSample::rss_bytes)},
        {"anonymous_bytes", Unit::kBytes, "The heap, stacks, and private pages that were written.",
         last(&SystemSample::anonymous_bytes)},
        {"file_bytes", Unit::kBytes, "Pages of mapped files, code among them.", last(&SystemSample::file_bytes)},
        {"shared_bytes", Unit::kBytes, "Shared memory, and files in tmpfs.", last(&SystemSample::shared_bytes)},
        {"swap_bytes", Unit::kBytes, "Swapped out.", last(&SystemSample::swap_bytes)},
        {"peak_rss_bytes", Unit::kBytes, "The most known to have been resident since the row before.",
         &Stretch::peak_rss},
        {"threads", Unit::kCount, "Threads alive.", last(&SystemSample::threads)}};
    add_ram_columns<Stretch>(columns, [](const Stretch& row) -> const SystemSample& { return row.last; });
    add_counter_columns(columns);
    columns.push_back({"rank", Unit::kId, "Its process's, in a distributed job.",
                       [](const Stretch& row) { return row.process->rank; }});
    columns.push_back({"host", Unit::kText, "Its process's machine.",
                       [](const Stretch& row) { return null_if_empty(row.process->host); }});
    return make_table<Stretch>(
        "system_samples",
        "The same over time, in about 200 rows a process at most. One that makes no call is not sampled meanwhile.",
        stretches_, columns);
  }

  Context context_;
  const Process* process_ = nullptr;
  derive::TimeSlices slices_;
  std::deque<Life> lives_;
  std::deque<Stretch> stretches_;
};

}  // namespace

std::unique_ptr<Analysis> make_system(const Context& context) { return std::make_unique<SystemAnalysis>(context); }

}  // namespace layertrace::analysis
