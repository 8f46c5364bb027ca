#include "analyzer/query/descriptions.h"

#include "analyzer/query/event_log.h"
#include "analyzer/report/guest.h"

namespace layertrace::query {
namespace {

constexpr std::string_view kTables = "tables";
constexpr std::string_view kColumns = "columns";

/// Describes the report's tables if `needs` says so, and puts those of events in `of_events`.
Tables describe(report::Guest::Needs needs, Tables& of_events) {
  std::optional<EventLog> log;
  return report::describe_tables({needs, [&](const analysis::Context& context) {
                                    log.emplace(context, EventLog::Target{});
                                    of_events = log->described();
                                  }});
}

}  // namespace

void add_listings(Tables& all) {
  all.push_back({kTables,
                 "Each table that `layertrace query` can read.",
                 {{"name", Unit::kText, "Those of raw events end in _events."},
                  {"description", Unit::kText, "What one row stands for."}}});
  all.push_back({kColumns,
                 "Each column of those tables, for `layertrace query`.",
                 {{"table_name", Unit::kText, "Its table."},
                  {"name", Unit::kText, "Its own name."},
                  {"unit", Unit::kText, "As `layertrace tables` gives it."},
                  {"description", Unit::kText, "What it means."}}});
  Table& tables = all[all.size() - 2];
  Table& columns = all.back();
  for (const Table& table : all) {
    tables.rows.push_back({std::string(table.name), std::string(table.description)});
    for (const Column& column : table.columns) {
      columns.rows.push_back({std::string(table.name), std::string(column.name), std::string(name_of(column.unit)),
                              std::string(column.description)});
    }
  }
}

bool is_listing(std::string_view table) { return table == kTables || table == kColumns; }

Tables describe_events() {
  Tables of_events;
  describe(report::Guest::Needs::kEvents, of_events);
  return of_events;
}

Tables describe_tables() {
  Tables of_events;
  Tables all = describe(report::Guest::Needs::kTables, of_events);
  all.insert(all.end(), of_events.begin(), of_events.end());
  std::erase_if(all, [](const Table& table) { return table.columns.empty(); });  // SQL has no such thing
  for (Table& table : all) table.rows = {};
  add_listings(all);
  return all;
}

}  // namespace layertrace::query
