#include "analyzer/query/loader.h"

#include <algorithm>

#include "analyzer/query/event_log.h"
#include "analyzer/report/guest.h"

namespace layertrace::query {
namespace {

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

}  // namespace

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
