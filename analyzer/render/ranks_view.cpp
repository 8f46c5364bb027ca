#include "analyzer/render/ranks_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/render/sections.h"
#include "analyzer/table/heap_sampling.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;
using Figure = std::pair<std::string_view, std::string_view>;

std::string name_of(const Row& rank) {
  return rank["rank"].is_null() ? std::string(rank["host"].text()) : fmt::format("rank {}", rank.human("rank"));
}

std::string time_of(double ns) { return humanize(ns, Unit::kNanos); }

/// Leaves out the figures that no rank has, and the whole grid if that is all of them.
/// Nothing, not even the heading, if no rank has any of the figures.
void show_figures(Page& page, std::string_view heading, std::span<const Row> ranks, bool with_hosts,
                  std::initializer_list<Figure> figures) {
  Grid grid{{{"rank"}}};
  if (with_hosts) grid.headings.push_back({"host"});
  for (const Row& rank : ranks) {
    std::vector<std::string>& cells = grid.lines.emplace_back(Grid::Line{{name_of(rank)}}).cells;
    if (with_hosts) cells.emplace_back(rank["host"].is_null() ? "-" : rank["host"].text());
  }
  for (const Figure& figure : figures) {
    if (!any_known(ranks, figure.second)) continue;
    grid.headings.push_back({std::string(figure.first), true});
    for (std::size_t index = 0; index < ranks.size(); ++index)
      grid.lines[index].cells.push_back(ranks[index].human(figure.second));
  }
  if (!grid.headings.back().is_numeric) return;
  if (!heading.empty()) page.heading(heading);
  page.grid(grid);
}

/// All of them, or the slowest.
Rows at_most(Rows ranks, std::size_t top) {
  if (ranks.size() <= top) return ranks;
  sort_descending(ranks, "step_p50_ns");
  ranks.erase(ranks.begin() + static_cast<std::ptrdiff_t>(top), ranks.end());
  return ranks;
}

void say_spread(Page& page, const Rows& ranks, std::size_t hosts) {
  std::string text = ranks.front()["rank"].is_null() ? counted(static_cast<double>(ranks.size()), "host")
                                                     : counted(static_cast<double>(ranks.size()), "rank");
  if (!ranks.front()["rank"].is_null() && hosts != 0)
    text += fmt::format(" on {}", counted(static_cast<double>(hosts), "host"));
  Rows stepping = ranks;
  std::erase_if(stepping, [](const Row& rank) { return rank["steps"].is_null(); });
  if (stepping.size() > 1) {
    const auto [fastest, slowest] =
        std::ranges::minmax(stepping, {}, [](const Row& rank) { return rank["step_p50_ns"].number(); });
    text += fmt::format(". The median step takes from {} on {} to {} on {}", fastest.human("step_p50_ns"),
                        name_of(fastest), slowest.human("step_p50_ns"), name_of(slowest));
  }
  page.paragraph(text + '.');
}

void say_clocks(Page& page, Rows hosts) {
  if (hosts.size() < 2) return;
  std::erase_if(hosts, [](const Row& host) { return host["clock_basis"].text() == "reference"; });
  if (hosts.empty()) return page.paragraph("The hosts are containers on one machine, and share its clock.");
  if (std::ranges::any_of(hosts, [](const Row& host) { return host["clock_basis"].is_null(); }))
    return page.paragraph("How well the hosts' clocks agree is not known.");
  const Row worst = std::ranges::max(hosts, {}, [](const Row& host) { return host["clock_error_ns"].number(); });
  const Row furthest =
      std::ranges::max(hosts, {}, [](const Row& host) { return std::abs(host["clock_offset_ns"].number()); });
  const std::string apart = time_of(std::abs(furthest["clock_offset_ns"].number()));
  if (furthest["clock_basis"].text() == "kernel") {
    page.paragraph(
        fmt::format("The hosts' clocks agree to within {}, as their kernels say.", worst.human("clock_error_ns")));
  } else {
    page.paragraph(fmt::format(
        "By their collectives the hosts' clocks were up to {} apart, give or take {}. Times here are {}.", apart,
        worst.human("clock_error_ns"), furthest["clock_corrected"].flag() ? "corrected" : "not corrected"));
  }
}

struct Spread {
  double width() const { return most[column].number() - least[column].number(); }

  Row least;
  Row most;
  std::string_view column;
  double median;
};

/// Widest first. On a GPU the host only launches, so kernel time says more.
std::vector<Spread> spreads_of(const Tables& tables) {
  std::map<std::string_view, Rows> by_path;
  for (const Row& row : table_named(tables, "rank_layers").all()) by_path[row["path"].text()].push_back(row);
  std::vector<Spread> spreads;
  for (auto& [path, rows] : by_path) {
    const bool on_gpu = std::ranges::any_of(rows, [](const Row& row) { return row["kernel_ns"].number() != 0; });
    const std::string_view column = on_gpu ? "kernel_ns" : "total_ns";
    std::erase_if(rows, [&](const Row& row) { return row[column].is_null(); });
    std::ranges::stable_sort(rows, {}, [&](const Row& row) { return row[column].number(); });
    if (rows.size() > 1)
      spreads.push_back({rows.front(), rows.back(), column, rows[(rows.size() - 1) / 2][column].number()});
  }
  std::ranges::stable_sort(spreads, std::greater(), &Spread::width);
  return spreads;
}

void show_layers_that_differ(Page& page, const Tables& tables, std::size_t top) {
  const std::vector<Spread> spreads = spreads_of(tables);
  if (spreads.empty()) return;
  page.heading("Layers that differ most");
  Grid grid{{{"layer"}, {"time"}, {"least", true}, {"on"}, {"median", true}, {"most", true}, {"on"}}};
  for (const Spread& spread : std::span(spreads).first(std::min(spreads.size(), top))) {
    grid.lines.push_back({{std::string(spread.most["path"].text()), spread.column == "kernel_ns" ? "kernels" : "host",
                           spread.least.human(spread.column), name_of(spread.least), time_of(spread.median),
                           spread.most.human(spread.column), name_of(spread.most)}});
  }
  page.grid(grid);
  page.more(spreads.size(), top, "layer", "raise --top, or see `--table rank_layers`");
  page.paragraph("A layer that waits for other ranks is shortest on the one that they wait for.", Style::kFaint);
}

void show_clocks(Page& page, const Rows& hosts, std::size_t top) {
  page.heading("Clocks");
  Grid grid{
      {{"host"}, {"ranks"}, {"known from"}, {"ahead by", true}, {"give or take", true}, {"kernel's bound", true}}};
  for (const Row& host : first(hosts, top)) {
    const auto text = [&](std::string_view column) {
      return std::string(host[column].is_null() ? "-" : host[column].text());
    };
    const bool is_adrift = !host["synchronized"].is_null() && !host["synchronized"].flag();
    grid.lines.push_back(
        {{text("host"), text("ranks"), text("clock_basis"), host.human("clock_offset_ns"), host.human("clock_error_ns"),
          is_adrift ? "not synchronised" : host.human("kernel_error_ns")}});
  }
  page.grid(grid);
  page.more(hosts.size(), top, "host", "raise --top");
}

}  // namespace

void summarize_ranks(Page& page, const Tables& tables) {
  constexpr std::size_t kTop = 8;
  const Rows ranks = table_named(tables, "rank_totals").all();
  const Rows hosts = table_named(tables, "hosts").all();
  if (ranks.size() < 2) return;
  page.heading("How do the ranks compare?");
  say_spread(page, ranks, hosts.size());
  say_clocks(page, hosts);
  show_figures(page, {}, at_most(ranks, kTop), hosts.size() > 1 && !ranks.front()["rank"].is_null(),
               {{"steps", "steps"},
                {"median", "step_p50_ns"},
                {"GPU", "gpu_ns"},
                {"CPU", "cpu_ns"},
                {"device peak", "device_peak_bytes"},
                {"RSS peak", "peak_rss_bytes"},
                {"read", "read_bytes"}});
  page.more(ranks.size(), kTop, "rank", "`layertrace ranks` has all");
}

void show_ranks(Page& page, const Tables& tables, const ViewOptions& options) {
  const Rows all = table_named(tables, "rank_totals").all();
  const Rows hosts = table_named(tables, "hosts").all();
  const std::size_t top = options.top.value_or(64);
  show_title(page, tables);
  page.heading("How do the ranks compare?");
  if (all.empty()) {
    page.paragraph(
        "No process has a rank, and all ran on one host. A rank comes from the variables of torchrun, MPI or Slurm.");
  } else {
    const Rows ranks = options.sort.empty() ? at_most(all, top) : Rows(first(all, top).begin(), first(all, top).end());
    say_spread(page, all, hosts.size());
    say_clocks(page, hosts);
    show_figures(page, {}, ranks, !all.front()["rank"].is_null(),
                 {{"pid", "pid"},
                  {"processes", "processes"},
                  {"steps", "steps"},
                  {"median", "step_p50_ns"},
                  {"slowest", "step_max_ns"},
                  {"GPU", "gpu_ns"},
                  {"CPU", "cpu_ns"}});
    page.more(all.size(), top, "rank", "raise --top");
    show_figures(page, "Peak memory, and files", ranks, false,
                 {{is_sampled(tables, "host") ? "heap (estimated)" : "heap", "host_peak_bytes"},
                  {"tensors", "tensor_peak_bytes"},
                  {"device", "device_peak_bytes"},
                  {"RSS", "peak_rss_bytes"},
                  {"read", "read_bytes"},
                  {"in", "read_ns"},
                  {"mapped", "mapped_bytes"},
                  {"written", "write_bytes"}});
    show_layers_that_differ(page, tables, options.top.value_or(10));
    if (hosts.size() > 1) show_clocks(page, hosts, top);
  }
  show_not_seen(page, tables, {"missing_ranks", "clocks_", "recorded_in_part", "left_out", "heap_sampled"});
}

}  // namespace layertrace::render
