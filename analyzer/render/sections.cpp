#include "analyzer/render/sections.h"

#include <fmt/format.h>

#include <algorithm>

namespace layertrace::render {

bool is_all_imported(const Tables& tables) {
  return std::ranges::all_of(table_named(tables, "processes").all(),
                             [](const Table::Row& process) { return process["imported"].flag(); });
}

bool was_left_out(const Tables& tables, std::string_view subject) {
  return table_named(tables, "summary").all().front()["left_out"].text().find(subject) != std::string_view::npos;
}

void show_title(Page& page, const Tables& tables) {
  const Table::Row summary = table_named(tables, "summary").all().front();
  std::string title(summary["command"].is_null() ? "An unnamed program" : summary["command"].text());
  // A capture's first process started the others, but a trace's is only one of them.
  if (summary["processes"].number() > 1 && is_all_imported(tables))
    title += fmt::format(" and {} more", summary["processes"].number() - 1);
  page.heading(title);
  std::string lost = summary["dropped_events"].number() == 0 ? "none" : summary.human("dropped_events");
  if (summary["dropped_events"].is_null()) lost = "an unknown number";
  const bool complete = summary["complete"].flag();
  page.paragraph(fmt::format("{}{}, {}, {}, {} lost.", complete ? "" : "INCOMPLETE: ", summary.human("wall_ns"),
                             counted(summary["processes"].number(), "process", "es"),
                             counted(summary["events"].number(), "event"), lost),
                 complete ? Style::kFaint : Style::kError);
  if (summary["in_part"].flag()) {
    page.paragraph(fmt::format("Only a part of the run was recorded{}.",
                               summary["paused_ns"].is_null() ? "" : ", with pauses of " + summary.human("paused_ns")),
                   Style::kFaint);
  }
  if (summary["from_ns"].is_null() && summary["to_ns"].is_null()) return;
  page.paragraph(fmt::format("Only from {} to {}; the count of events is the whole run's.",
                             summary["from_ns"].is_null() ? "the start" : summary.human("from_ns"),
                             summary["to_ns"].is_null() ? "the end" : summary.human("to_ns")),
                 Style::kFaint);
}

std::size_t show_findings(Page& page, const Tables& tables, std::string_view code, std::size_t most) {
  const Rows findings = table_named(tables, "findings").where("code", code);
  for (const Table::Row& finding : first(findings, most)) page.paragraph(finding["message"].text(), Style::kWarning);
  return findings.size();
}

void show_not_seen(Page& page, const Tables& tables, std::initializer_list<std::string_view> notes) {
  Rows rows = table_named(tables, "diagnostics").all();
  std::erase_if(rows, [&](const Table::Row& row) {
    return notes.size() != 0 && row["severity"].text() == "info" &&
           std::ranges::none_of(notes, [&](std::string_view start) { return row["code"].text().starts_with(start); });
  });
  if (!rows.empty()) page.heading("What was not seen?");
  for (const Table::Row& row : rows) {
    const std::string_view severity = row["severity"].text();
    const Style style = severity == "warning" ? Style::kWarning : Style::kPlain;
    page.paragraph(row["message"].text(), severity == "error" ? Style::kError : style);
  }
}

Grid figures_grid(std::string_view heading,
                  std::initializer_list<std::pair<std::string_view, std::string_view>> figures,
                  std::span<const Table::Row> rows, const std::function<std::string(const Table::Row&)>& label) {
  Grid grid{{{std::string(heading)}}};
  for (const auto& [title, column] : figures) grid.headings.push_back({std::string(title), true});
  for (const Table::Row& row : rows) {
    std::vector<std::string>& cells = grid.lines.emplace_back().cells;
    cells.push_back(label(row));
    for (const auto& [title, column] : figures) cells.push_back(row.human(column));
  }
  return grid;
}

}  // namespace layertrace::render
