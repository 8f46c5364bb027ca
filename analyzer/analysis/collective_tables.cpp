#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/analysis/collective_figures.h"

namespace layertrace::analysis {
namespace {

constexpr std::size_t kMostCalls = 10'000;

/// Collectives that are alike, or just one.
struct Sum {
  void add(const CollectiveFigures& call) {
    if (calls++ == 0) first = call;
    bytes += call.bytes.value_or(0);
    duration += call.duration;
    exposed += call.exposed;
    transfer += call.transfer;
    compared += call.last != nullptr ? 1 : 0;
    stall += call.stall;
    slack += call.slack;
  }

  Cell bandwidth(std::optional<double> factor) const {
    return first.bytes && factor ? ratio(bytes * *factor * 1e9, transfer) : Cell();
  }

  CollectiveFigures first{};
  std::uint64_t calls = 0;
  std::uint64_t compared = 0;
  double bytes = 0;
  Nanos duration = 0, exposed = 0, transfer = 0, stall = 0, slack = 0;
};

/// The columns of both tables, with `own` after those that say what a row is.
std::vector<ColumnOf<Sum>> columns_with(const std::vector<ColumnOf<Sum>>& own) {
  std::vector<ColumnOf<Sum>> columns{
      {"type", Unit::kText, "Such as all_reduce. Null if nothing says.",
       [](const Sum& row) { return null_if_empty(kCollectiveNames[index_of(row.first.type)]); }},
      {"ranks", Unit::kCount, "How many its communicator has.", [](const Sum& row) { return row.first.ranks; }},
      {"data_type", Unit::kText, "Of the elements.", [](const Sum& row) { return null_if_empty(row.first.data_type); }},
      {"size_bytes", Unit::kBytes, "The whole array of one call, as nccl-tests counts it; a mean where they differ.",
       [](const Sum& row) {
         return row.first.bytes ? large_count(std::round(row.bytes / static_cast<double>(row.calls))) : Cell();
       }},
      {"total_ns", Unit::kNanos, "Kernel time, as a mean over the ranks. So are the next three.", &Sum::duration},
      {"exposed_ns", Unit::kNanos, "The part in which the GPU ran no other kind of kernel.", &Sum::exposed},
      {"stall_ns", Unit::kNanos, "The part spent waiting for the last rank. Null unless ranks were compared.",
       [](const Sum& row) { return null_unless(row.compared != 0, row.stall); }},
      {"transfer_ns", Unit::kNanos, "total_ns less stall_ns. It includes waiting for ranks that were not compared.",
       &Sum::transfer},
      {"slack_ns", Unit::kNanos, "How much later the first rank could have come without delaying it.",
       [](const Sum& row) { return null_unless(row.compared != 0, row.slack); }},
      {"overlap_share", Unit::kShare, "The part of total_ns that is not exposed.",
       [](const Sum& row) { return ratio(row.duration - row.exposed, row.duration); }},
      {"algorithm_bytes_per_s", Unit::kBytesPerSecond, "Size over transfer_ns: nccl-tests' algbw.",
       [](const Sum& row) { return row.bandwidth(1.0); }},
      {"bus_bytes_per_s", Unit::kBytesPerSecond, "That times the type's factor: its busbw, to hold against a link's.",
       [](const Sum& row) { return row.bandwidth(row.first.bus_factor()); }}};
  columns.insert(columns.begin() + 4, own.begin(), own.end());
  return columns;
}

Table types_table(std::vector<Sum> rows) {
  std::ranges::stable_sort(rows, std::greater(), &Sum::duration);
  return make_table<Sum>(
      "collective_types", "Collectives of one type and number of ranks, with sizes in one power of two.", rows,
      columns_with({{"calls", Unit::kCount, "One that was found on several ranks counts once.", &Sum::calls},
                    {"compared", Unit::kCount, "Those whose ranks were compared.", &Sum::compared}}));
}

Table calls_table(std::vector<CollectiveFigures> calls) {
  std::ranges::stable_sort(calls, {}, &CollectiveFigures::start);
  std::vector<Sum> rows(calls.size());
  for (std::size_t index = 0; index < calls.size(); ++index) rows[index].add(calls[index]);
  return make_table<Sum>(
      "collective_calls", "Each collective that a GPU ran, across its ranks; or the 10,000 longest.", rows,
      columns_with({{"start_ns", Unit::kNanos, "Its earliest start on any rank; see the table hosts for their clocks.",
                     [](const Sum& row) { return row.first.start; }},
                    {"communicator", Unit::kId, "Counts from 1 in the report, busiest first. It is inferred.",
                     [](const Sum& row) { return row.first.communicator; }},
                    {"ranks_seen", Unit::kCount, "Those on which it was found.",
                     [](const Sum& row) { return row.first.ranks_seen; }},
                    {"last_rank", Unit::kId, "The one that came last, as in the table ranks.",
                     [](const Sum& row) { return row.slack != 0 ? Cell(row.first.last->number) : Cell(); }},
                    {"last_pid", Unit::kId, "Its process.",
                     [](const Sum& row) { return row.slack != 0 ? Cell(row.first.last->process->pid) : Cell(); }}}));
}

Table ranks_table(const std::deque<Rank>& ranks) {
  using Row = const Rank*;
  std::vector<Row> rows;
  for (const Rank& rank : ranks) {
    if (rank.collectives != 0) rows.push_back(&rank);
  }
  std::ranges::stable_sort(rows, {}, [](Row row) { return row->number.value_or(0); });
  const auto compared = [](auto Rank::*member) {
    return [member](Row row) { return null_unless(row->compared != 0, row->*member); };
  };
  const auto exposed = [](Row row) { return row->clock.time_in(derive::DeviceClock::kCollective); };
  const auto total = [](Row row) { return row->clock.all_collective_time(); };
  return make_table<Row>(
      "ranks", "Each process and GPU that ran a collective.", rows,
      {{"rank", Unit::kId, "As its launcher or trace says, or in its largest communicator.", &Rank::number},
       {"pid", Unit::kId, "The process.", [](Row row) { return row->process->pid; }},
       {"host", Unit::kText, "Its machine.", [](Row row) { return null_if_empty(row->process->host); }},
       {"device", Unit::kId, "The GPU's number there.", &Rank::device},
       {"collectives", Unit::kCount, "Its kernels that communicate.", &Rank::collectives},
       {"working_ns", Unit::kNanos, "From its first GPU work to its last, less idle time outside steps.",
        [](Row row) { return row->clock.span() - row->idle_outside_steps; }},
       {"compute_ns", Unit::kNanos, "The union of its other kernels.",
        [](Row row) { return row->clock.time_in(derive::DeviceClock::kCompute); }},
       {"idle_ns", Unit::kNanos, "The part of working_ns in which it ran nothing.",
        [](Row row) { return row->clock.idle() - row->idle_outside_steps; }},
       {"collective_ns", Unit::kNanos, "The union of its collectives.", total},
       {"exposed_ns", Unit::kNanos, "The part of that with no other kernel running.", exposed},
       {"overlap_share", Unit::kShare, "The rest, over collective_ns.",
        [&](Row row) { return ratio(total(row) - exposed(row), total(row)); }},
       {"max_exposed_ns", Unit::kNanos, "The most that one collective was exposed.", &Rank::longest_exposed},
       {"compared", Unit::kCount, "Its collectives that were compared with other ranks'. The rest is of those.",
        &Rank::compared},
       {"arrived_last", Unit::kCount, "How often it came last.", compared(&Rank::arrived_last)},
       {"stall_ns", Unit::kNanos, "How long it waited for the last rank.", compared(&Rank::stall)},
       {"exposed_stall_ns", Unit::kNanos, "The most of that which can have been exposed.",
        compared(&Rank::exposed_stall)},
       {"delay_ns", Unit::kNanos, "How long it kept the median rank waiting, up to that rank's exposed time.",
        compared(&Rank::delay)},
       {"max_delay_ns", Unit::kNanos, "The most in one collective.", compared(&Rank::longest_delay)},
       {"clock_offset_ns", Unit::kNanos, "An estimate of how far its clock is ahead of that of the rank with zero.",
        [](Row row) {
          if (!row->clock_offset) return Cell();
          return Cell(*row->clock_offset + row->process->clock.correction - row->clock_reference->clock.correction);
        }},
       {"clock_error_ns", Unit::kNanos, "How far that can be out, since no rank ends a barrier before all have begun.",
        &Rank::clock_error}});
}

}  // namespace

void add_collective_tables(const std::deque<Lane>& lanes, const std::deque<Rank>& ranks, Output& output) {
  std::map<std::tuple<CollectiveType, std::optional<std::int64_t>, std::string_view, int>, Sum> types;
  std::vector<CollectiveFigures> longest;  // a heap, with the shortest on top
  std::uint64_t count = 0;
  match_collectives(lanes, [&](const Meeting& meeting) {
    const CollectiveFigures call = measure(meeting);
    const int size_class = call.bytes ? std::ilogb(std::max(*call.bytes, 1.0)) : -1;
    types[{call.type, call.ranks, call.data_type, size_class}].add(call);
    longest.push_back(call);
    std::ranges::push_heap(longest, std::greater(), &CollectiveFigures::duration);
    if (++count <= kMostCalls) return;
    std::ranges::pop_heap(longest, std::greater(), &CollectiveFigures::duration);
    longest.pop_back();
  });
  if (count > kMostCalls) {
    output.diagnostics.add(
        Severity::kInfo, "collectives_left_out",
        fmt::format("Collectives: collective_calls has the longest {} of {}. Other tables count all.",
                    humanize(kMostCalls, Unit::kCount), humanize(static_cast<double>(count), Unit::kCount)));
  }
  std::vector<Sum> sums;
  sums.reserve(types.size());
  for (const auto& [key, sum] : types) sums.push_back(sum);
  output.tables.push_back(types_table(std::move(sums)));
  output.tables.push_back(calls_table(std::move(longest)));
  output.tables.push_back(ranks_table(ranks));
}

}  // namespace layertrace::analysis
