// Communication between ranks: what was sent, how fast, how much was hidden, and who kept the others waiting.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

std::string name_of_rank(const Row& rank) {
  if (!rank["rank"].is_null()) return "rank " + rank.human("rank");
  return fmt::format("GPU {} of pid {}", rank.human("device"), rank.human("pid"));
}

std::string name_of_type(const Row& row) {
  std::string name(row["type"].is_null() ? "(unknown)" : row["type"].text());
  return row["ranks"].is_null() ? name : fmt::format("{} x{}", name, row.human("ranks"));
}

void say_totals(Page& page, const Rows& ranks) {
  const auto mean_time = [&](std::string_view column) {
    return humanize(sum_of(ranks, column) / static_cast<double>(ranks.size()), Unit::kNanos);
  };
  const double total = sum_of(ranks, "collective_ns");
  page.paragraph(fmt::format(
      "Collectives took {} of {}{}. Compute hid {}, leaving {}.", mean_time("collective_ns"), mean_time("working_ns"),
      ranks.size() == 1 ? "" : fmt::format(", as a mean of {} ranks", ranks.size()),
      humanize((total - sum_of(ranks, "exposed_ns")) / std::max(total, 1.0), Unit::kShare), mean_time("exposed_ns")));
  if (sum_of(ranks, "compared") == 0) {
    page.paragraph(ranks.size() == 1 ? "That includes waiting for other ranks. Give all their traces to see how much."
                                     : "That includes waiting. No collective could be matched across these ranks.");
    return;
  }
  const Row latest = std::ranges::max(ranks, {}, [](const Row& rank) { return rank["delay_ns"].number(); });
  std::string text = fmt::format("They waited {} for the last rank.", mean_time("stall_ns"));
  if (latest["delay_ns"].number() != 0) {
    text += fmt::format(" The latest was {}, last in {} of {}.", name_of_rank(latest), latest.human("arrived_last"),
                        latest.human("compared"));
  }
  page.paragraph(text);
}

void show_types(Page& page, const Rows& types, std::size_t top) {
  page.heading("By type and size");
  page.grid(figures_grid("type x ranks",
                         {{"size", "size_bytes"},
                          {"calls", "calls"},
                          {"time", "total_ns"},
                          {"exposed", "exposed_ns"},
                          {"stall", "stall_ns"},
                          {"algorithm", "algorithm_bytes_per_s"},
                          {"bus", "bus_bytes_per_s"}},
                         first(types, top), name_of_type));
  page.more(types.size(), top, "row", "raise --top");
  page.paragraph("Stall is waiting for the last rank. Bandwidths leave it out where it is known.", Style::kFaint);
}

void show_ranks(Page& page, Rows ranks, std::size_t top) {
  page.heading("By rank");
  if (ranks.size() > top) sort_descending(ranks, "delay_ns");
  page.grid(figures_grid("rank",
                         {{"compute", "compute_ns"},
                          {"idle", "idle_ns"},
                          {"collectives", "collective_ns"},
                          {"hidden", "overlap_share"},
                          {"stall", "stall_ns"},
                          {"came last", "arrived_last"},
                          {"delayed others", "delay_ns"}},
                         first(ranks, top), name_of_rank));
  page.more(ranks.size(), top, "rank", "raise --top");
}

void show_longest_stalls(Page& page, Rows calls, std::size_t top) {
  std::erase_if(calls, [](const Row& call) { return call["stall_ns"].number() == 0; });
  if (calls.empty()) return;
  sort_descending(calls, "stall_ns");
  const bool has_number = !calls.front()["last_rank"].is_null();
  page.heading("Longest stalls");
  page.grid(figures_grid("type x ranks",
                         {{"size", "size_bytes"},
                          {"at", "start_ns"},
                          {"transfer", "transfer_ns"},
                          {"stall", "stall_ns"},
                          {"slack", "slack_ns"},
                          {has_number ? "last rank" : "last pid", has_number ? "last_rank" : "last_pid"}},
                         first(calls, top), name_of_type));
  page.more(calls.size(), top, "collective", "`--table collective_calls` shows them");
  page.paragraph(
      "Slack is the first rank's lead over the last. Ranks are taken to finish together, so their clocks "
      "need not agree.",
      Style::kFaint);
}

void show_host_calls(Page& page, const Rows& calls, std::size_t top) {
  page.heading("Calls of NCCL");
  page.grid(figures_grid("function",
                         {{"pid", "pid"},
                          {"rank", "rank"},
                          {"ranks", "ranks"},
                          {"calls", "calls"},
                          {"errors", "errors"},
                          {"counted size", "total_bytes"}},
                         first(calls, top), [](const Row& row) {
                           return fmt::format("{} {}", row["function"].text(), row["data_type"].text());
                         }));
  page.more(calls.size(), top, "row", "raise --top");
}

}  // namespace

void summarize_collectives(Page& page, const Tables& tables) {
  const Rows ranks = table_named(tables, "ranks").all();
  if (ranks.empty()) return;
  page.heading("How did the ranks communicate?");
  say_totals(page, ranks);
}

void show_collectives(Page& page, const Tables& tables, const ViewOptions& options) {
  const Rows ranks = table_named(tables, "ranks").all();
  const Rows host_calls = table_named(tables, "collectives").all();
  show_title(page, tables);
  page.heading("How did the ranks communicate?");
  if (ranks.empty()) {
    page.paragraph("No collective was seen to finish on a GPU.");
  } else {
    say_totals(page, ranks);
    show_findings(page, tables, "straggler", 1);
    show_findings(page, tables, "exposed_communication", 1);
    show_types(page, table_named(tables, "collective_types").all(), options.top.value_or(12));
    if (ranks.size() > 1) show_ranks(page, ranks, options.top.value_or(16));
    show_longest_stalls(page, table_named(tables, "collective_calls").all(), options.top.value_or(5));
  }
  if (!host_calls.empty() && (ranks.empty() || sum_of(host_calls, "errors") != 0))
    show_host_calls(page, host_calls, options.top.value_or(12));
  show_not_seen(page, tables, {"collectives_", "no_gpu"});
}

}  // namespace layertrace::render
