// Picks the sites that matter from the many, and makes their tables.

#include <algorithm>
#include <cctype>
#include <utility>

#include "analyzer/analysis/memory_sites.h"

namespace layertrace::analysis {
namespace {

using Site = MemorySites::Site;
using BySpace = MemorySites::BySpace<std::uint64_t>;
using Measure = std::uint64_t (*)(const Site&);

constexpr std::size_t kRowsOfASpace = 50;
// Stacks that are one in the source are one row. Telling that takes symbols, so it is done only for this many.
constexpr std::size_t kCandidates = 200;

void add_to(Site& sum, const Site& site) {
  sum.at_peak = {sum.at_peak.bytes + site.at_peak.bytes, sum.at_peak.blocks + site.at_peak.blocks};
  sum.short_lived = {sum.short_lived.bytes + site.short_lived.bytes, sum.short_lived.blocks + site.short_lived.blocks};
  sum.short_lived_in_steps += site.short_lived_in_steps;
  sum.short_lifetimes += site.short_lifetimes;
}

/// Adds the first of each space by a measure, among those for which it is not zero.
void choose(const std::vector<Site>& sites, Measure measure, std::size_t most, std::set<const Site*>& chosen) {
  std::array<std::vector<const Site*>, kSpaceNames.size()> spaces;
  for (const Site& site : sites) {
    if (measure(site) != 0) spaces[index_of(site.space)].push_back(&site);
  }
  for (std::vector<const Site*>& space : spaces) {
    const auto end = space.begin() + std::min<std::ptrdiff_t>(std::ssize(space), most);
    std::ranges::nth_element(space, end, [&](const Site* first, const Site* second) {
      return std::pair(measure(*second), first) < std::pair(measure(*first), second);
    });
    chosen.insert(space.begin(), end);
  }
}

/// The sites that lead by any of the measures, in order of space and of the first measure.
std::vector<Site> leaders(const std::vector<Site>& sites, std::initializer_list<Measure> measures,
                          const Context& context) {
  std::set<const Site*> chosen;
  for (const Measure measure : measures) choose(sites, measure, kCandidates, chosen);
  std::vector<Site> merged;
  std::map<std::tuple<Space, StackId, derive::RangeNodeId>, std::size_t> indices;
  for (const Site* site : chosen) {
    const auto [entry, is_new] =
        indices.try_emplace({site->space, context.merge_stack(site->stack), site->layer}, merged.size());
    is_new ? merged.push_back(*site) : add_to(merged[entry->second], *site);
  }

  chosen.clear();
  for (const Measure measure : measures) choose(merged, measure, kRowsOfASpace, chosen);
  std::vector<Site> rows;
  rows.reserve(chosen.size());
  for (const Site* site : chosen) rows.push_back(*site);
  std::ranges::stable_sort(rows, {},
                           [&](const Site& site) { return std::pair(site.space, ~(*measures.begin())(site)); });
  return rows;
}

/// "model.layers.3/Linear_17" becomes "model.layers.*/Linear_*".
std::string without_numbers(std::string_view path) {
  std::string pattern;
  for (std::size_t at = 0; at < path.size();) {
    const std::size_t end = std::min(path.find_first_not_of("0123456789", at), path.size());
    const bool stands_alone = end != at && (at == 0 || std::isalnum(static_cast<unsigned char>(path[at - 1])) == 0) &&
                              (end == path.size() || std::isalpha(static_cast<unsigned char>(path[end])) == 0);
    pattern += stands_alone ? '*' : path[at];
    at = stands_alone ? end : at + 1;
  }
  return pattern;
}

/// A cache that every block of a model adds to would otherwise be many small rows.
void join_peers(std::vector<Site>& sites, const MemoryPlaces& places) {
  std::map<std::tuple<Space, StackId, std::string>, Site*> firsts;
  for (Site& site : sites) {
    if (site.layer == derive::RangeNodeId{}) continue;
    const auto [first, is_new] =
        firsts.try_emplace({site.space, site.stack, without_numbers(places.path_of(site.layer).text())}, &site);
    if (is_new) continue;
    add_to(*first->second, std::exchange(site, {}));
    first->second->has_peers = true;
  }
}

/// The module that called the allocator, or had the C or C++ library do so.
std::string_view module_of(StackId stack, const Catalog& catalog) {
  std::string_view name;
  for (; catalog[stack].location != LocationId{}; stack = catalog[stack].caller) {
    name = catalog[catalog[catalog[stack].location].module].file_name();
    if (!name.starts_with("libc.so") && !name.starts_with("libstdc++.so") && !name.starts_with("libc++.so")) break;
  }
  return name;
}

Table modules_table(const std::vector<Site>& sites, const Catalog& catalog, const BySpace& peak_bytes) {
  using Key = std::pair<Space, std::string_view>;
  using Row = std::pair<Key, MemorySites::Amount>;
  std::map<Key, MemorySites::Amount> totals;
  for (const Site& site : sites) {
    if (site.at_peak.bytes == 0 || site.stack == StackId{}) continue;
    MemorySites::Amount& total = totals[{site.space, module_of(site.stack, catalog)}];
    total = {total.bytes + site.at_peak.bytes, total.blocks + site.at_peak.blocks};
  }
  std::vector<Row> rows(totals.begin(), totals.end());
  std::ranges::stable_sort(rows, {}, [](const Row& row) { return std::pair(row.first.first, ~row.second.bytes); });
  return make_table<Row>(
      "memory_peak_modules", "Each program or library whose allocations were live at a space's peak.", rows,
      {{"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.first.first)]; }},
       {"module", Unit::kText, "The innermost in their stacks, apart from the C and C++ libraries.",
        [](const Row& row) { return null_if_empty(row.first.second); }},
       {"live_bytes", Unit::kBytes, "What it held then.", [](const Row& row) { return row.second.bytes; }},
       {"share", Unit::kShare, "Of the peak.",
        [&](const Row& row) { return ratio(row.second.bytes, peak_bytes[index_of(row.first.first)]); }},
       {"count", Unit::kCount, "In this many blocks.", [](const Row& row) { return row.second.blocks; }}});
}

Table largest_table(MemorySites::Totals& totals, const Context& context, const MemoryPlaces& places,
                    const Output& output) {
  using Row = MemorySites::Largest;
  std::vector<Row> rows;
  for (std::vector<Row>& space : totals.largest) {
    space.erase(space.begin());
    std::ranges::sort(space, {}, [](const Row& row) { return std::tuple(~row.size, row.first.time, row.site); });
    std::set<StackId> stacks;
    std::map<std::pair<StackId, std::string>, std::size_t> indices;
    for (const Row& row : space) {
      const Site& site = totals.sites[row.site];
      if (stacks.insert(site.stack); stacks.size() > kCandidates) break;
      const std::pair key(context.merge_stack(site.stack), without_numbers(places.path_of(site.layer).text()));
      if (const auto known = indices.find(key); known != indices.end()) {
        rows[known->second].count += row.size == rows[known->second].size ? row.count : 0;
      } else if (indices.size() < kRowsOfASpace) {
        indices[key] = rows.size();
        rows.push_back(row);
      }
    }
  }
  return make_table<Row>(
      "largest_allocations", "The 50 stacks with the largest single blocks in each space.", rows,
      {{"space", Unit::kText, "As in memory.",
        [&](const Row& row) { return kSpaceNames[index_of(totals.sites[row.site].space)]; }},
       {"size_bytes", Unit::kBytes, "Its largest block.", &Row::size},
       {"count", Unit::kCount, "Blocks of just that size.", &Row::count},
       {"pid", Unit::kId, "The process of the first.", [](const Row& row) { return row.first.process->pid; }},
       {"time_ns", Unit::kNanos, "Its time, since the capture began.", [](const Row& row) { return row.first.time; }},
       {"step", Unit::kId, "The index of its step.", [](const Row& row) { return row.first.step; }},
       {"layer", Unit::kText, "The path of its thread's innermost layer.",
        [&](const Row& row) { return places.path_of(row.first.layer); }},
       {"stack", Unit::kStack, "Where they were allocated, innermost first.", [&](const Row& row) {
          const Site& site = totals.sites[row.site];
          return output.allocation_stack(site.space, site.stack);
        }}});
}

/// A block that comes and goes once is no churn.
std::uint64_t if_repeated(const Site& site, std::uint64_t figure) { return site.short_lived.blocks > 1 ? figure : 0; }

}  // namespace

void add_site_tables(MemorySites::Totals totals, const Context& context, const MemoryPlaces& places,
                     std::uint64_t steps, Output& output) {
  std::vector<Site>& sites = totals.sites;
  Table largest = largest_table(totals, context, places, output);
  join_peers(sites, places);
  BySpace peak_bytes{};
  for (const Site& site : sites) peak_bytes[index_of(site.space)] += site.at_peak.bytes;
  const ColumnOf<Site> space{"space", Unit::kText, "As in memory.",
                             [](const Site& row) { return kSpaceNames[index_of(row.space)]; }};
  const ColumnOf<Site> stack{"stack", Unit::kStack, "Where they were allocated, innermost first.",
                             [&](const Site& row) { return output.allocation_stack(row.space, row.stack); }};
  const ColumnOf<Site> layer{"layer", Unit::kText,
                             "Of tensors: the one that allocated them. A * stands for several numbers.",
                             [&](const Site& row) {
                               const Cell path = places.path_of(row.layer);
                               return row.has_peers ? null_if_empty(without_numbers(path.text())) : path;
                             }};

  output.tables.push_back(make_table<Site>(
      "memory_peak", "The 50 stacks that held the most at each space's peak.",
      leaders(sites, {[](const Site& site) { return site.at_peak.bytes; }}, context),
      {space,
       {"live_bytes", Unit::kBytes, "What it held then.", [](const Site& row) { return row.at_peak.bytes; }},
       {"share", Unit::kShare, "Of the peak.",
        [&](const Site& row) { return ratio(row.at_peak.bytes, peak_bytes[index_of(row.space)]); }},
       {"count", Unit::kCount, "In this many blocks.", [](const Site& row) { return row.at_peak.blocks; }},
       stack,
       layer}));

  output.tables.push_back(modules_table(sites, context.catalog, peak_bytes));

  output.tables.push_back(std::move(largest));

  output.tables.push_back(make_table<Site>(
      "memory_churn",
      "The stacks with the most short-lived blocks, freed in their own step or within 10 ms: in each space, 50 by "
      "each of count, bytes and count in steps.",
      leaders(sites,
              {[](const Site& site) { return if_repeated(site, site.short_lived.blocks); },
               [](const Site& site) { return if_repeated(site, site.short_lived.bytes); },
               [](const Site& site) { return if_repeated(site, site.short_lived_in_steps); }},
              context),
      {space,
       {"count", Unit::kCount, "Short-lived blocks.", [](const Site& row) { return row.short_lived.blocks; }},
       {"share", Unit::kShare, "Of all the space's allocations.",
        [&](const Site& row) { return ratio(row.short_lived.blocks, totals.allocations[index_of(row.space)]); }},
       {"total_bytes", Unit::kBytes, "Their sizes.", [](const Site& row) { return row.short_lived.bytes; }},
       {"count_per_step", Unit::kCount, "Those freed in steps, over all steps. Null if there are no steps.",
        [&](const Site& row) { return ratio(row.short_lived_in_steps, steps); }},
       {"mean_lifetime_ns", Unit::kNanos, "From allocation to release, as slowed by recording.",
        [](const Site& row) { return large_count(row.short_lifetimes / static_cast<double>(row.short_lived.blocks)); }},
       stack,
       layer}));
}

}  // namespace layertrace::analysis
