// The score, and the findings by what is at stake.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

/// Whether a later part of the first screen gives this rule's evidence.
bool has_own_section(std::string_view code) {
  constexpr auto kCodes =
      std::to_array<std::string_view>({"slow_layer", "memory_growth", "unreachable_memory", "cuda_errors",
                                       "lazy_first_step", "low_memory", "file_reread", "tiny_reads"});
  return std::ranges::count(kCodes, code) != 0;
}

Style style_of(const Table::Row& finding) {
  const std::string_view severity = finding["severity"].text();
  if (severity == "info") return Style::kPlain;
  return severity == "error" ? Style::kError : Style::kWarning;
}

std::string describe_stake(const Tables& tables, const Table::Row& finding) {
  if (!finding["stake_bytes"].is_null()) return fmt::format(" ({})", finding.human("stake_bytes"));
  if (finding["stake_share"].is_null()) return "";
  const char* working_time = table_named(tables, "steps").rows.empty() ? "time" : "steps' time";
  return fmt::format(" (up to {}, {} of the {})", finding.human("stake_ns"), finding.human("stake_share"),
                     finding["resource"].text() == "files" ? "run" : working_time);
}

void show_heading(Page& page, const Tables& tables) {
  const Table::Row summary = table_named(tables, "summary").all().front();
  const bool has_memory = !table_named(tables, "findings").where("resource", "memory").empty();
  page.heading(summary["score"].is_null() ? "What should be mended first?"
                                          : fmt::format("What should be mended first? (score {} of 100{})",
                                                        summary.human("score"), has_memory ? ", memory aside" : ""));
  if (!table_named(tables, "findings").rows.empty()) return;
  const Rows verdicts = table_named(tables, "step_verdicts").all();
  const std::string_view verdict = verdicts.empty() ? "" : verdicts.front()["verdict"].text();
  if (summary["score"].is_null() && !verdict.empty()) {
    page.paragraph(
        fmt::format("The run is {}, but no rule has the evidence for advice. See `layertrace steps`.", verdict));
  } else {
    page.paragraph("Nothing stands out in what was recorded.");
  }
}

void show_finding(Page& page, const Tables& tables, const Table::Row& finding, std::size_t number, bool with_evidence) {
  constexpr std::size_t kIndent = 5;
  page.paragraph(fmt::format("{}. {}{}", number, finding["title"].text(), describe_stake(tables, finding)),
                 style_of(finding));
  if (with_evidence) page.paragraph(finding["message"].text(), Style::kPlain, kIndent);
  page.paragraph(finding["advice"].text(), Style::kFaint, kIndent);
}

}  // namespace

void summarize_findings(Page& page, const Tables& tables, std::size_t top) {
  show_heading(page, tables);
  const Rows findings = table_named(tables, "findings").all();
  // The best of each rule, so that ten slow layers do not hide a leak.
  std::vector<std::string_view> codes;
  for (const Table::Row& finding : findings) {
    const std::string_view code = finding["code"].text();
    if (codes.size() == top || std::ranges::count(codes, code) != 0) continue;
    codes.push_back(code);
    show_finding(page, tables, finding, codes.size(), !has_own_section(code));
  }
  page.more(findings.size(), codes.size(), "finding", "`layertrace findings` shows all");
}

void show_all_findings(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  show_heading(page, tables);
  const Rows findings = table_named(tables, "findings").all();
  std::size_t shown = 0;
  for (const Table::Row& finding : first(findings, options.top.value_or(findings.size()))) {
    if (shown != 0) page.gap();
    show_finding(page, tables, finding, ++shown, true);
  }
  page.more(findings.size(), shown, "finding", "raise --top");
  if (shown != 0) {
    page.gap();
    page.paragraph("What is at stake is an estimate of the most that a remedy could save. Stakes may overlap.",
                   Style::kFaint);
  }
  show_not_seen(page, tables);
}

}  // namespace layertrace::render
