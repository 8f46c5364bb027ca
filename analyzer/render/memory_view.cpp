#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/memory_parts.h"
#include "analyzer/table/heap_sampling.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

void show_spaces(Page& page, const Tables& tables, const Rows& spaces) {
  page.heading("Memory");
  if (spaces.empty()) {
    return page.paragraph(
        is_all_imported(tables)
            ? "Not recorded: the trace has no allocations. PyTorch adds them with profile_memory=True."
            : "No allocation was recorded.");
  }
  page.grid(figures_grid("space",
                         {{"peak", "peak_bytes"},
                          {"mean", "mean_bytes"},
                          {"efficiency", "efficiency"},
                          {"allocations", "allocations"},
                          {"short-lived", "short_lived"},
                          {"each step", "allocations_per_step"},
                          {"bytes each step", "allocated_bytes_per_step"}},
                         spaces, [&](const Row& row) { return name_of_space(tables, row); }));
}

void show_peak(Page& page, const Tables& tables, const Row& space, std::size_t top) {
  std::string text =
      fmt::format("{}: {} at {}", name_of_space(tables, space), space.human("peak_bytes"), space.human("peak_ns"));
  if (table_named(tables, "processes").rows.size() > 1 && !space["peak_pid"].is_null())
    text += ", in pid " + space.human("peak_pid");
  if (!space["peak_step"].is_null()) text += ", in step " + space.human("peak_step");
  if (!space["peak_layer"].is_null()) text += fmt::format(", in {}", space["peak_layer"].text());
  page.paragraph(text + ".");

  const std::string_view name = space["space"].text();
  const double peak = space["peak_bytes"].number();
  const Rows holders = table_named(tables, "memory_peak").where("space", name);
  std::vector<Origin> origins = origins_of(holders, "live_bytes");
  constexpr double kLeastShare = 0.001;
  std::erase_if(origins, [&](const Origin& origin) { return origin.sum("live_bytes") < peak * kLeastShare; });
  origins.resize(std::min(origins.size(), top));

  Grid grid{{{"held", true}, {"share", true}, {"blocks", true}}};
  const auto add = [&](double bytes, std::string blocks, Style style) {
    grid.lines.push_back(
        {{humanize(bytes, Unit::kBytes), humanize(bytes / peak, Unit::kShare), std::move(blocks)}, style});
  };
  double rest = peak;
  for (const Origin& origin : origins) {
    add(origin.sum("live_bytes"), humanize(origin.sum("count"), Unit::kCount), Style::kPlain);
    rest -= origin.sum("live_bytes");
  }
  if (rest > 0) add(rest, "", Style::kFaint);
  show_with_origins(page, std::move(grid), origins);

  // Where no few stacks hold most of it, as in Python, their libraries say more.
  const Rows modules = table_named(tables, "memory_peak_modules").where("space", name);
  if (rest <= peak / 2 || modules.size() < 2) return;
  std::string list;
  for (const Row& row : first(modules, top)) {
    if (row["share"].number() < kLeastShare || row["module"].is_null()) continue;
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", row["module"].text(), row.human("live_bytes"));
  }
  if (!list.empty()) page.paragraph(fmt::format("By the module that allocated: {}.", list));
}

void show_largest(Page& page, const Tables& tables, std::size_t top) {
  Rows rows = table_named(tables, "largest_allocations").all();
  if (rows.empty()) return;
  sort_descending(rows, "size_bytes");
  page.heading("The largest allocations");
  std::vector<Origin> origins;
  for (const Row& row : first(rows, top)) origins.push_back(origins_of({row}, "size_bytes").front());
  show_with_origins(page,
                    figures_grid("space", {{"size", "size_bytes"}, {"times", "count"}, {"first at", "time_ns"}},
                                 first(rows, top), [&](const Row& row) { return name_of_space(tables, row); }),
                    origins);
}

void show_churn(Page& page, const Tables& tables, std::size_t top) {
  Rows rows = table_named(tables, "memory_churn").all();
  // What recurs in every step matters more than start-up's, however much there was of that.
  const auto is_in_steps = [](const Row& row) { return row["count_per_step"].number() >= 1; };
  const bool by_step = std::ranges::any_of(rows, is_in_steps);
  if (by_step) std::erase_if(rows, std::not_fn(is_in_steps));
  std::vector<Origin> origins = origins_of(rows, by_step ? "count_per_step" : "count");
  if (origins.empty()) return;
  origins.resize(std::min(origins.size(), top));

  page.heading(by_step ? "The most short-lived blocks in steps" : "The most short-lived blocks");
  Grid grid{{{"space"}, {by_step ? "each step" : "blocks", true}, {"mean size", true}, {"mean life", true}}};
  for (const Origin& origin : origins) {
    const double count = origin.sum("count");
    double lives = 0;
    for (const Row& row : origin.rows) lives += row["mean_lifetime_ns"].number() * row["count"].number();
    grid.lines.push_back({{name_of_space(tables, origin.rows.front()),
                           humanize(by_step ? origin.sum("count_per_step") : count, Unit::kCount),
                           humanize(std::round(origin.sum("total_bytes") / count), Unit::kBytes),
                           humanize(std::round(lives / count), Unit::kNanos)}});
  }
  show_with_origins(page, std::move(grid), origins);
}

void show_pools(Page& page, const Tables& tables) {
  const Rows pools = table_named(tables, "memory_pools").all();
  if (pools.empty()) return;
  page.heading("Pools");
  const bool has_several = table_named(tables, "processes").rows.size() > 1;
  page.grid(figures_grid("pool",
                         {{"reserved", "peak_reserved_bytes"},
                          {"used", "peak_used_bytes"},
                          {"efficiency", "efficiency"},
                          {"fragmented", "fragmented_bytes"},
                          {"growths", "growths"},
                          {"though it had room", "growths_with_room"}},
                         pools, [&](const Row& row) {
                           return fmt::format("{}, GPU {}{}", row["pool"].text(), row.human("device"),
                                              has_several ? ", pid " + row.human("pid") : "");
                         }));
}

}  // namespace

std::string name_of_space(const Tables& tables, const Row& row) {
  if (row["space"].text() != "host") return std::string(row["space"].text());
  if (is_all_imported(tables)) return "host tensors";
  return is_sampled(tables, "host") ? "heap (estimated)" : "heap";
}

void show_memory(Page& page, const Tables& tables, const ViewOptions& options) {
  const std::size_t top = options.top.value_or(5);
  show_title(page, tables);
  show_findings(page, tables, "low_memory", 1);
  Rows spaces = table_named(tables, "memory").all();
  std::erase_if(spaces, [](const Row& space) { return space["peak_bytes"].number() == 0; });
  show_spaces(page, tables, spaces);

  if (const std::optional<Row> largest = highest(spaces, "peak_bytes")) {
    page.heading("What held the peak?");
    // Mapped memory is only address space, so it overshadows nothing.
    const double least = (*largest)["space"].text() == "mapped" ? 0 : (*largest)["peak_bytes"].number() / 10'000;
    std::erase_if(spaces, [&](const Row& space) { return space["peak_bytes"].number() < least; });
  }
  for (const Row& space : spaces) {
    if (&space != &spaces.front()) page.gap();
    show_peak(page, tables, space, top);
  }
  show_memory_over_time(page, tables);
  show_largest(page, tables, top);
  show_churn(page, tables, top);
  show_pools(page, tables);
  show_resident_memory(page, tables);
  show_system(page, tables, top);
  show_not_seen(page, tables, {"missing_module", "only_host_tensors", "heap_sampled"});
}

}  // namespace layertrace::render
