// The machines of a report, how far their clocks can be trusted against each other, and the ranks that are missing.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/host_clocks.h"

namespace layertrace::analysis {
namespace {

using Basis = derive::ClockVerdict::Basis;

/// "0-3,7"
std::string list_of(const std::set<std::int64_t>& numbers) {
  std::vector<std::string> runs;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last =
        std::adjacent_find(first, numbers.end(), [](std::int64_t one, std::int64_t next) { return next - 1 != one; });
    if (last == numbers.end()) --last;
    runs.push_back(first == last ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = ++last;
  }
  return fmt::format("{}", fmt::join(runs, ","));
}

struct Host {
  std::string name;
  derive::ClockVerdict verdict;
  WallClock clock;  // the worst that any of its processes was told
  std::set<std::int64_t> ranks;
  std::set<std::optional<std::int64_t>> pids;
  Nanos start = std::numeric_limits<Nanos>::max();
  Nanos end = 0;
};

class HostAnalysis final : public Analysis {
 public:
  explicit HostAnalysis(const Context& context) : clocks_(context.bus) {}

  void finish(Output& output) override {
    const auto verdicts = clocks_.judge(output.processes);
    std::map<std::pair<std::string, std::uint64_t>, Host> by_name;
    for (const Process* process : output.processes) {
      const Host first{process->host, verdicts.at(derive::machine_of(*process)), process->clock};
      add(*process, by_name.try_emplace({process->host, process->clock.kernel}, first).first->second);
    }
    std::vector<Host> hosts;
    for (auto& [key, host] : by_name) {
      // A trace that names no machine may be from any.
      if (!host.name.empty()) hosts.push_back(std::move(host));
    }
    std::ranges::stable_sort(hosts, {}, [](const Host& host) { return std::pair(host.ranks.empty(), host.ranks); });
    output.tables.push_back(table(hosts));
    for (const Host& host : hosts) diagnose(host, hosts.front(), output.diagnostics);
    report_missing_ranks(output);
  }

 private:
  static void add(const Process& process, Host& host) {
    if (process.rank) host.ranks.insert(*process.rank);
    host.pids.insert(process.pid);
    host.start = std::min(host.start, process.start);
    host.end = std::max(host.end, process.end);
    const bool is_worse = process.clock.is_synchronized == false || process.clock.most_error > host.clock.most_error;
    if (is_worse && host.clock.is_synchronized != false) host.clock = process.clock;
  }

  static Table table(const std::vector<Host>& hosts) {
    constexpr std::array kBases{"", "reference", "kernel", "collectives"};
    return make_table<Host>(
        "hosts", "Each machine or container, and how its clock stands to the reference, which is the lowest rank's.",
        hosts,
        {{"host", Unit::kText, "Its name.", &Host::name},
         {"ranks", Unit::kText, "Those that ran on it, as in 0-3,7.",
          [](const Host& row) { return null_if_empty(list_of(row.ranks)); }},
         {"processes", Unit::kCount, "Its processes.", [](const Host& row) { return row.pids.size(); }},
         {"start_ns", Unit::kNanos, "When the first began.", &Host::start},
         {"end_ns", Unit::kNanos, "When the last ended.", &Host::end},
         {"clock_basis", Unit::kText,
          "reference (it is that clock), kernel (NTP or PTP) or collectives. Null if nothing says.",
          [&](const Host& row) { return null_if_empty(kBases[index_of(row.verdict.basis)]); }},
         {"clock_offset_ns", Unit::kNanos, "An estimate of how far it was ahead of the reference.",
          [](const Host& row) { return row.verdict.offset; }},
         {"clock_error_ns", Unit::kNanos, "How far that can be out.",
          [](const Host& row) { return row.verdict.error; }},
         {"clock_corrected", Unit::kFlag, "Whether its times in this report were moved by that offset.",
          [](const Host& row) { return row.clock.corrected_error.has_value(); }},
         {"synchronized", Unit::kFlag,
          "Whether its kernel said that NTP or PTP was steering its clock. Null if it was not asked.",
          [](const Host& row) { return row.clock.is_synchronized ? Cell(*row.clock.is_synchronized) : Cell(); }},
         {"kernel_error_ns", Unit::kNanos, "Its kernel's bound on its distance from true time.",
          [](const Host& row) { return row.clock.most_error; }},
         {"kernel_estimate_ns", Unit::kNanos, "Its kernel's estimate of that distance.",
          [](const Host& row) { return row.clock.estimated_error; }}});
  }

  static void diagnose(const Host& host, const Host& first, Diagnostics& diagnostics) {
    const Nanos apart = std::max(host.start - first.end, first.start - host.end);
    if (apart > 0 && !host.ranks.empty() && !first.ranks.empty() && host.verdict.basis != Basis::kReference) {
      diagnostics.add(Severity::kWarning, "hosts_apart",
                      fmt::format("{} and {} seem never to have run at once, by {}. Their clocks differ by more than "
                                  "that, or they are not of one run.",
                                  first.name, host.name, humanize(static_cast<double>(apart), Unit::kNanos)));
    } else if (host.verdict.basis == Basis::kUnknown) {
      diagnostics.add(Severity::kInfo, "clocks_unknown",
                      "A common clock: some hosts' are not known to be synchronised, and no collective ties them. "
                      "Durations are right, but times on different hosts cannot be compared.");
    }
  }

  static void report_missing_ranks(Output& output) {
    std::int64_t size = 0;
    std::set<std::int64_t> present;
    for (const Process* process : output.processes) {
      size = std::max(size, process->job.ranks.value_or(0));
      if (process->rank) present.insert(*process->rank);
    }
    if (std::ssize(present) >= size) return;
    output.diagnostics.add(
        Severity::kInfo, "missing_ranks",
        fmt::format("Other ranks: the job has {}, and this report has only {}. Give all their captures "
                    "together to compare them.",
                    size, list_of(present)));
  }

  derive::HostClocks clocks_;
};

}  // namespace

std::unique_ptr<Analysis> make_hosts(const Context& context) { return std::make_unique<HostAnalysis>(context); }

}  // namespace layertrace::analysis
