#include "analyzer/query/loader.h"

#include <algorithm>

#include "analyzer/query/event_log.h"
#include "analyzer/report/guest.h"

namespace layertrace::query {
namespace {

constexpr std::string_view kTables = "tables";
constexpr std::string_view kColumns = "columns";

/// A stack is kept as the number of its row, so that only those that are read cost a look at symbols.
void add_table(Store& store, const Table& table, const std::set<std::string_view>& wanted,
               const std::shared_ptr<const Tables>& owner) {
  std::vector<StoredColumn> columns;
  for (const Column& column : table.columns) {
    const std::size_t index = columns.size();
    columns.push_back({column, wanted.contains(column.name)});
    if (column.unit == Unit::kStack)
      columns.back().lookup = [owner, &table, index](std::int64_t row) {
        return static_cast<std::size_t>(row) < table.rows.size() ? table.rows.at(row, index) : Cell();
      };
  }
  Store::Writer& writer = store.add_table(table.name, columns);
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (columns[index].is_kept) writer.add(columns[index].lookup ? Cell(row) : table.rows.at(row, index));
    }
    writer.end_row();
  }
}

report::Guest::Needs needs_of(const Wanted& wanted, const Tables& of_events) {
  report::Guest::Needs needs = report::Guest::Needs::kEvents;
  for (const auto& [table, columns] : wanted) {
    if (is_listing(table)) continue;
    if (std::ranges::find(of_events, table, &Table::name) == of_events.end()) return report::Guest::Needs::kTables;
    if (columns.contains("layer")) needs = report::Guest::Needs::kLayerPaths;
  }
  return needs;
}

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

std::shared_ptr<const Tables> load(Store& store, const Wanted& wanted, Source& source, symbols::Symbolizer& symbolizer,
                                   const report::Scope& scope, const Progress& progress) {
  std::optional<EventLog> log;
  const report::Guest guest{needs_of(wanted, describe_events()),
                            [&](const analysis::Context& context) {
                              log.emplace(context, EventLog::Target{&store, wanted, &symbolizer});
                            },
                            [&] { log.value().finish(); }};
  auto tables = std::make_shared<const Tables>(report::build_report(source, symbolizer, scope, progress, guest));
  for (const Table& table : *tables) {
    if (const auto found = wanted.find(table.name); found != wanted.end())
      add_table(store, table, found->second, tables);
  }
  return tables;
}

void load_listings(Store& store, const Wanted& wanted, const std::shared_ptr<const Tables>& described) {
  for (const auto& [name, columns] : wanted) {
    if (is_listing(name)) add_table(store, table_named(*described, name), columns, described);
  }
}

}  // namespace layertrace::query
