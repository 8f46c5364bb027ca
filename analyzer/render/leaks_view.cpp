// `layertrace leaks`.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/leak_parts.h"
#include "analyzer/table/leak_groups.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

constexpr std::size_t kDetail = 5;
constexpr std::size_t kStack = 7;

std::string bytes(double value) { return humanize(value, Unit::kBytes); }

std::string exact_bytes(double value) {
  return value < 1024 ? bytes(value) : fmt::format("{} ({})", bytes(value), counted(value, "byte"));
}

std::string origin_of(const Row& row) { return describe_origin(row["stack"].frames()); }

/// What the verdicts rest on.
void show_basis(Page& page, const Tables& tables) {
  Rows checks = table_named(tables, "leak_checks").all();
  std::erase_if(checks, [](const Row& check) { return check["basis"].is_null(); });
  if (checks.empty()) return;
  const auto span = [](const Row& check) { return check["end_ns"].number() - check["start_ns"].number(); };
  const Row check =
      std::ranges::max(checks, {}, [&](const Row& row) { return std::pair(row["growth_bytes"].number(), span(row)); });
  const std::string time = humanize(span(check), Unit::kNanos);
  std::string text =
      check["count"].is_null()
          ? fmt::format("Judged over {} of steady work, as there are too few steps", time)
          : fmt::format("Judged over the {} {} after warm-up, {}", check.human("count"), check["basis"].text(), time);
  if (checks.size() > 1 && check["growth_bytes"].number() > 0) {
    text += fmt::format(", in the process that grew most (pid {})", check.human("pid"));
  } else if (checks.size() > 1) {
    text += fmt::format(", in the longest of {} processes", checks.size());
  }
  page.paragraph(text + ".", Style::kFaint);
}

std::string describe_outlook(const LeakGroup& group) {
  const Row& leak = group.rows.front();
  if (leak["levelling_off"].flag()) return "Levelling off: it now grows at under half of its early rate.";
  std::string text = leak["levelling_off"].is_null() ? "Projected: " : "Not levelling off. Projected: ";
  for (const auto& [column, unit] : {std::pair("bytes_per_request", "requests"), {"bytes_per_step", "steps"}}) {
    if (leak[column].is_null()) continue;
    text += fmt::format("{} in 1,000 {}, or ", bytes(group.main_sum(column) * 1000), unit);
    break;
  }
  return text + bytes(group.main_sum("projected_hour_bytes")) + " an hour at this run's pace.";
}

void show_group(Page& page, const LeakGroup& group, std::size_t number, bool has_stacks) {
  constexpr std::size_t kMostOthers = 4;
  const Row& leak = group.rows.front();
  const double total = group.main_sum("total_bytes");
  const double lost = group.main_sum("unreachable_bytes");
  page.paragraph(fmt::format("{}. {} memory grows by {}{}", number, leak["space"].text(), group.rate(),
                             leak["layer"].is_null() ? "" : fmt::format(", in {}", leak["layer"].text())),
                 Style::kWarning);
  std::string held = fmt::format("{} in {}", exact_bytes(total), counted(group.main_sum("count"), "block"));
  if (group.main_sum("live_bytes") < total / 2) {
    held += ", freed only at the end";
  } else if (!leak["unreachable_bytes"].is_null()) {
    held += lost == 0 ? ", none of it proved lost"
                      : fmt::format(", {} of it proved lost", lost == total ? "all" : bytes(lost));
  }
  const Rows main = group.main_rows();
  if (main.size() > 1) held += fmt::format("; through {} stacks, of which this is the largest", main.size());
  page.paragraph(held + ".", Style::kPlain, kDetail);
  page.paragraph(describe_outlook(group), Style::kPlain, kDetail);
  if (has_stacks) show_leak_stack(page, leak, kStack);

  std::size_t others = 0;
  for (const Row& row : group.rows) {
    if (group.is_main(row)) continue;
    if (++others > kMostOthers) continue;
    const std::vector<Frame> frames = row["stack"].frames();
    page.line(fmt::format("With it: {} memory, {}{}", row["space"].text(), rate_of(row),
                          frames.empty() ? "" : ", from " + name_of(frames[first_own_frame(frames)])),
              Style::kFaint, kDetail);
  }
  if (others > kMostOthers)
    page.line(fmt::format("And {} more; `--table leaks` has them.", others - kMostOthers), Style::kFaint, kDetail);
}

void show_growing(Page& page, const Tables& tables, std::size_t top) {
  page.heading("Growing");
  const std::vector<LeakGroup> groups = growing_groups(table_named(tables, "leaks"));
  if (groups.empty()) show_growth_verdict(page, tables);
  show_large_rises(page, tables);
  show_basis(page, tables);
  for (std::size_t index = 0; index < std::min(top, groups.size()); ++index) {
    page.gap();
    show_group(page, groups[index], index + 1, !is_all_imported(tables));
  }
  page.more(groups.size(), top, "leak", "raise --top");
}

void show_stacks(Page& page, const Tables& tables, const Rows& rows, std::size_t top, Style style) {
  for (std::size_t index = 0; index < std::min(top, rows.size()); ++index) {
    const Row& leak = rows[index];
    const double indirect = leak["indirect_bytes"].number();
    std::string text = fmt::format("{}. {} of {} memory in {}", index + 1, exact_bytes(leak["total_bytes"].number()),
                                   leak["space"].text(), counted(leak["count"].number(), "block"));
    if (indirect != 0)
      text += fmt::format(", {} of it held by other lost blocks",
                          leak["direct_bytes"].number() == 0 ? "all" : bytes(indirect));
    page.gap();
    page.paragraph(text, style);
    if (!is_all_imported(tables)) show_leak_stack(page, leak, kStack);
  }
  page.more(rows.size(), top, "stack", "raise --top");
}

void show_unreachable(Page& page, const Tables& tables, std::size_t top) {
  if (is_all_imported(tables)) return;
  page.heading("Unreachable");
  const Table& leaks = table_named(tables, "leaks");
  const Rows all = leaks.all();
  const double total = sum_of(all, "unreachable_bytes");
  if (!was_scanned(tables) && !table_named(tables, "diagnostics").where("code", "no_leak_scan").empty())
    return page.paragraph("Not checked: the scan gave no result, for the reason below.");
  if (total == 0 && !was_scanned(tables))
    return page.paragraph("Not checked. Record with LAYERTRACE_LEAK_CHECK=1, up to the exit, to prove blocks lost.");
  if (total == 0) return page.paragraph("The scan at exit has no lost block to show.");
  const double growing = sum_of(leaks.where("kind", "growing"), "unreachable_bytes");
  page.paragraph(fmt::format(
      "{} lost: {} directly, and {} through those.{}", counted(total, "byte"),
      humanize(sum_of(all, "direct_bytes"), Unit::kCount), humanize(sum_of(all, "indirect_bytes"), Unit::kCount),
      growing == 0 ? "" : fmt::format(" {} of it is growing, above.", growing == total ? "All" : bytes(growing))));
  show_stacks(page, tables, leaks.where("kind", "unreachable"), top, Style::kWarning);
}

void show_rises(Page& page, const Tables& tables, std::size_t top) {
  const Rows rises = table_named(tables, "rises").all();
  if (rises.empty()) return;
  page.heading("Rose, but not called a leak");
  Grid grid{.headings = {{"rose by", true}, {"how"}, {"space"}, {"from"}}, .flexible_column = 3};
  for (const Row& rise : first(rises, top)) {
    grid.lines.push_back(
        {{rise.human("growth_bytes"), describe_reason(rise), std::string(rise["space"].text()), origin_of(rise)}});
  }
  page.grid(grid);
  page.more(rises.size(), top, "stack", "`--table rises` has them");
}

void show_retained(Page& page, const Tables& tables, const ViewOptions& options) {
  const Rows rows = table_named(tables, "leaks").where("kind", "retained");
  if (rows.empty()) return;
  page.heading("Retained: live at the end, but not seen to leak");
  Grid grid{.headings = {{"space"}, {"size", true}, {"blocks", true}, {"stacks", true}}};
  for (const Row& space : table_named(tables, "memory").all()) {
    Rows own = rows;
    std::erase_if(own, [&](const Row& row) { return row["space"].text() != space["space"].text(); });
    if (own.empty()) continue;
    grid.lines.push_back(
        {{std::string(space["space"].text()), bytes(sum_of(own, "total_bytes")),
          humanize(sum_of(own, "count"), Unit::kCount), humanize(static_cast<double>(own.size()), Unit::kCount)}});
  }
  page.grid(grid);
  if (!options.shows_retained) return page.paragraph("--retained lists them.", Style::kFaint);
  show_stacks(page, tables, rows, options.top.value_or(10), Style::kPlain);
}

void show_suppressions(Page& page, const Tables& tables) {
  const Rows patterns = table_named(tables, "suppressions").all();
  if (patterns.empty()) return;
  page.heading("Suppressed");
  Rows used = patterns;
  std::erase_if(used, [](const Row& pattern) { return pattern["stacks"].number() == 0; });
  if (!used.empty()) {
    page.grid(figures_grid("pattern", {{"size", "total_bytes"}, {"blocks", "count"}, {"stacks", "stacks"}}, used,
                           [](const Row& row) { return std::string(row["pattern"].text()); }));
  }
  std::string unused;
  for (const Row& pattern : patterns) {
    if (pattern["stacks"].number() == 0) unused.append(unused.empty() ? "" : ", ").append(pattern["pattern"].text());
  }
  if (!unused.empty()) page.paragraph("Unused: " + unused, Style::kFaint);
}

}  // namespace

void show_leaks(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  for (const Row& warning : table_named(tables, "diagnostics").where("code", "leaks_unreliable"))
    page.paragraph(warning["message"].text(), Style::kError);
  show_growing(page, tables, options.top.value_or(10));
  show_unreachable(page, tables, options.top.value_or(10));
  show_rises(page, tables, options.top.value_or(5));
  show_retained(page, tables, options);
  show_suppressions(page, tables);
  show_not_seen(page, tables,
                {"too_short_for_growth", "some_too_short_for_growth", "too_few_requests", "missing_module",
                 "only_host_tensors", "heap_sampled"});
}

}  // namespace layertrace::render
