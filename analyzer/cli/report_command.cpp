#include <fmt/ranges.h>

#include <algorithm>

#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/closeup/closeup.h"
#include "analyzer/html/html.h"
#include "analyzer/model/error.h"
#include "analyzer/report/leak_gate.h"

namespace layertrace::cli {
namespace {

std::vector<std::string> table_names(const Subject& subject, const ReportOptions& options, const std::string& format) {
  if (!options.tables.empty() || subject.tables.empty()) return options.tables;
  if (format == "csv") return {subject.tables.front()};
  std::vector<std::string> names{"summary", "diagnostics", "findings"};
  names.insert(names.end(), subject.tables.begin(), subject.tables.end());
  return names;
}

void check_sort_column(const std::vector<const Table*>& tables, const std::string& column) {
  if (column.empty() ||
      std::ranges::any_of(tables, [&](const Table* table) { return table->find_column(column).has_value(); }))
    return;
  std::vector<std::string_view> near;
  for (const Table* table : tables) {
    for (const Column& known : table->columns) {
      if (known.name.starts_with(column) && std::ranges::find(near, known.name) == near.end())
        near.push_back(known.name);
    }
  }
  throw Error("cannot sort by '{}': {}", column,
              near.empty() ? "these tables have no such column; `layertrace tables` lists them"
                           : fmt::format("did you mean {}?", fmt::join(near, " or ")));
}

}  // namespace

std::vector<std::string> report_table_names() { return names_of(report::describe_tables()); }

int run_report(const Subject& subject, const ReportOptions& options) {
  const std::string format = format_of(options);
  const std::vector<std::string> names = table_names(subject, options, format);
  const report::Scope scope = scope_of(options);
  const report::LeakGate gate(options.fail_on);
  const bool is_view = format == "text" && options.tables.empty();
  const bool is_page = format == "html" && options.tables.empty();
  const bool shows_one_table = is_view && !subject.tables.empty();
  check_sort_column(select(report::describe_tables(), shows_one_table ? std::vector{subject.tables.front()} : names),
                    options.sort);
  check_output(options);

  OpenInput input(options.captures, options);
  closeup::Study study;
  if (is_page) {
    input.read([&](Source& source, symbols::Symbolizer& symbolizer, const Progress& progress) {
      study = closeup::study(source, symbolizer, scope, progress);
    });
  }
  Tables tables = is_page ? std::move(study.report) : input.report(scope);
  for (Table& table : tables) {
    if (options.depth && table.find_column("depth"))
      table.keep_if(
          [&](const Table::Row& row) { return row["depth"].number() <= static_cast<double>(*options.depth); });
    // A page sorts for itself, and its charts need the rows in their own order.
    if (!is_page && table.find_column(options.sort)) table.sort_by(options.sort);
  }

  if (!is_view || goes_to_file(options)) warn_if_incomplete(tables);
  const std::vector<const Table*> chosen = select(tables, names);
  write_output(options, [&](std::ostream& out, render::Page& page) {
    if (is_page) return html::write_report(out, tables, study.closeups, {subject.name, options.sort, options.top});
    if (!is_view) return write_tables(out, page, chosen, options);
    subject.view(page, tables, {options.top, options.sort, !options.no_fold, options.retained});
  });
  const report::LeakGate::Outcome outcome = gate.check(tables);
  return conclude_gate(outcome.messages, outcome.held, outcome.undecided);
}

}  // namespace layertrace::cli
