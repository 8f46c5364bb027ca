// "What leaks?" on the first screen.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/leak_parts.h"
#include "analyzer/render/memory_parts.h"
#include "analyzer/table/heap_sampling.h"
#include "analyzer/table/leak_groups.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

bool has_diagnostic(const Tables& tables, std::string_view code) {
  return !table_named(tables, "diagnostics").where("code", code).empty();
}

void show_suppressed_total(Page& page, const Tables& tables) {
  const Rows patterns = table_named(tables, "suppressions").all();
  if (patterns.empty()) return;
  page.paragraph(fmt::format("Suppressed: {} from {}.", humanize(sum_of(patterns, "total_bytes"), Unit::kBytes),
                             counted(sum_of(patterns, "stacks"), "stack")),
                 Style::kFaint);
}

/// In a window, it may hold blocks and allocate none.
bool has_blocks(const Row& space) { return space["allocations"].number() > 0 || space["peak_bytes"].number() > 0; }

void show_spaces(Page& page, const Tables& tables) {
  const bool are_several = table_named(tables, "processes").rows.size() > 1;
  for (const Row& space : table_named(tables, "memory").all()) {
    if (!has_blocks(space)) continue;
    page.paragraph(
        fmt::format("{}: peak {}{}, {}, {} live at the end{}.", name_of_space(tables, space), space.human("peak_bytes"),
                    are_several ? " in one process" : "", counted(space["allocations"].number(), "allocation"),
                    space.human("live_bytes"), are_several ? " in all together" : ""),
        Style::kFaint);
  }
}

}  // namespace

bool was_scanned(const Tables& tables) {
  return std::ranges::any_of(table_named(tables, "leak_checks").all(),
                             [](const Row& check) { return check["scanned"].flag(); });
}

void show_growth_verdict(Page& page, const Tables& tables) {
  const bool is_imported = is_all_imported(tables);
  const bool suppressed = sum_of(table_named(tables, "suppressions").all(), "stacks") != 0;
  const Rows with_context = table_named(tables, "rises").where("reason", "context");
  if (is_imported && std::ranges::none_of(table_named(tables, "memory").all(), has_blocks)) {
    page.paragraph("Not recorded: the trace has no allocations. PyTorch adds its tensors with profile_memory=True.");
  } else if (!is_imported && table_named(tables, "memory").where("space", "host").front()["allocations"].is_null()) {
    page.paragraph("The heap was not recorded.");
  } else if (!with_context.empty()) {
    page.paragraph(fmt::format("No leak was seen. Memory rose by {} each token, as a KV cache does within a request.",
                               humanize(sum_of(with_context, "bytes_per_step"), Unit::kBytes)));
  } else if (table_named(tables, "leaks").rows.empty() && !suppressed &&
             sum_of(table_named(tables, "memory").all(), "live_bytes") == 0 && !is_sampled(tables, "host") &&
             describe_large_rises(table_named(tables, "rises")).empty()) {
    page.paragraph(is_imported ? "No tensor: each that was made during the trace was freed. Other memory is not in it."
                               : "Nothing: every recorded block was freed.");
  } else if (has_diagnostic(tables, "too_short_for_growth")) {
    page.paragraph(table_named(tables, "processes").rows.size() > 1
                       ? "No process has enough steady work to tell whether its memory grows."
                       : "The run has too little steady work to tell whether memory grows.");
  } else {
    page.paragraph(is_imported  ? "Tensors were not seen to keep growing. Other memory is not in the trace."
                   : suppressed ? "No stack's memory was seen to keep growing, unless it was suppressed."
                                : "No stack's memory was seen to keep growing.");
  }
}

void show_large_rises(Page& page, const Tables& tables) {
  const std::string text = describe_large_rises(table_named(tables, "rises"));
  if (!text.empty()) page.paragraph(text, Style::kWarning);
  if (has_diagnostic(tables, "unexplained_growth"))
    page.paragraph("Resident memory rose by much more than the stacks explain; see the end.", Style::kWarning);
}

void summarize_leaks(Page& page, const Tables& tables, std::size_t top) {
  constexpr std::string_view kHow = "`layertrace leaks` shows them";
  const Table& leaks = table_named(tables, "leaks");
  const std::size_t groups = growing_groups(leaks).size();
  page.more(groups, std::min(top, show_findings(page, tables, "memory_growth", top)), "growing leak", kHow);
  const std::size_t lost = leaks.where("kind", "unreachable").size();
  page.more(lost, std::min(top, show_findings(page, tables, "unreachable_memory", top)), "unreachable stack", kHow);
  if (groups == 0) show_growth_verdict(page, tables);
  show_large_rises(page, tables);
  if (was_scanned(tables) && sum_of(leaks.all(), "unreachable_bytes") == 0)
    page.paragraph("The scan at exit has no lost block to show.");
  if (groups + lost != 0 && has_diagnostic(tables, "leaks_unreliable"))
    page.paragraph("Events were lost, so these are unreliable.", Style::kError);
  show_suppressed_total(page, tables);
  show_spaces(page, tables);
}

}  // namespace layertrace::render
