#include "analyzer/query/advice.h"

#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analyzer/model/words.h"
#include "analyzer/query/sql_text.h"

namespace layertrace::query {
namespace {

using Names = std::vector<std::string>;

/// In letters added, dropped, changed, or swapped with the next.
std::size_t distance(std::string_view from, std::string_view to) {
  std::vector<std::vector<std::size_t>> costs(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  std::iota(costs[0].begin(), costs[0].end(), 0);
  for (std::size_t row = 1; row <= from.size(); ++row) {
    costs[row][0] = row;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      std::size_t& cost = costs[row][column];
      cost = std::min({costs[row - 1][column] + 1, costs[row][column - 1] + 1,
                       costs[row - 1][column - 1] + (from[row - 1] == to[column - 1] ? 0 : 1)});
      if (row > 1 && column > 1 && from[row - 1] == to[column - 2] && from[row - 2] == to[column - 1])
        cost = std::min(cost, costs[row - 2][column - 2] + 1);
    }
  }
  return costs.back().back();
}

/// Empty if none is near.
std::string suggest(std::string_view word, const Names& known) {
  constexpr std::size_t kMost = 4;
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return {};
  const std::string_view stem = word.substr(0, word.size() - (word.ends_with('s') ? 1 : 0));
  std::set<std::pair<std::size_t, std::string_view>> near;
  for (const std::string& name : known) {
    const std::size_t edits = distance(word, name);
    if (edits != 0 && (edits <= (word.size() + 1) / 4 || (stem.size() > 2 && name.find(stem) != std::string::npos)))
      near.emplace(edits, name);
  }
  std::vector<std::string_view> nearest;
  for (const auto& [edits, name] : near) {
    if (nearest.size() < kMost) nearest.push_back(name);
  }
  return nearest.empty() ? "" : fmt::format("did you mean {}?", fmt::join(nearest, " or "));
}

std::string advise_on_column(const std::string& word, const std::vector<Token>& tokens, const Tables& described) {
  Names named;
  Names columns;
  Names owners;
  for (const Table& table : described) {
    if (table.find_column(word)) owners.emplace_back(table.name);
    if (std::ranges::none_of(tokens, [&](const Token& token) { return token.name() == table.name; })) continue;
    named.emplace_back(table.name);
    for (const Column& column : table.columns) columns.emplace_back(column.name);
  }
  if (std::string near = suggest(word, columns); !near.empty()) return near;
  const std::string listing = named.empty()
                                  ? "the query names no table"
                                  : fmt::format("`layertrace tables {}` lists the columns", fmt::join(named, " "));
  if (!owners.empty()) return fmt::format("{} is in {}; {}", word, fmt::join(owners, ", "), listing);
  return "text goes in 'single quotes'; " + listing;
}

Names functions_of(const Connection& connection) {
  Names names;
  const Statement list = connection.try_prepare("SELECT name FROM pragma_function_list");
  while (list && sqlite3_step(list.get()) == SQLITE_ROW) names.emplace_back(cell_at(list.get(), 0).text());
  return names;
}

std::optional<std::size_t> error_offset([[maybe_unused]] const Connection& connection) {
#if SQLITE_VERSION_NUMBER >= 3038000
  if (const int offset = sqlite3_error_offset(connection.get()); offset >= 0) return offset;
#endif
  return {};
}

/// The last part of the name that a message ends with, or what it quotes.
std::string subject_of(const std::string& message) {
  if (message.starts_with("near \"")) return lower_case(message.substr(6, message.rfind('"') - 6));
  const std::size_t colon = message.find(": ");
  if (colon == std::string::npos) return {};
  const std::vector<Token> tokens = tokens_of(std::string_view(message).substr(colon + 2));
  const auto last = std::ranges::find(tokens, "-", &Token::text);  // newer versions add a remark
  return last == tokens.begin() ? "" : std::prev(last)->name();
}

}  // namespace

SqlError explain_failure(const Connection& connection, const std::string& sql, const Tables& described) {
  if (connection.lacks_room()) connection.fail();
  const std::string message = sqlite3_errmsg(connection.get());
  const std::string word = subject_of(message);
  const std::vector<Token> tokens = tokens_of(sql);
  std::optional<std::size_t> offset = error_offset(connection);
  if (const auto first = std::ranges::find(tokens, word, &Token::name); !offset && first != tokens.end())
    offset = first->offset;
  if (message == "incomplete input") offset = sql.size();
  if (offset > sql.size()) offset.reset();

  std::string advice;
  if (message.starts_with("no such table")) {
    Names tables;
    for (const Table& table : described) tables.emplace_back(table.name);
    advice = suggest(word, tables);
  } else if (message.starts_with("no such column")) {
    advice = advise_on_column(word, tokens, described);
  } else if (message.starts_with("no such function")) {
    advice = suggest(word, functions_of(connection));
    if (advice.empty()) advice = "there are SQLite's own, and median, percentile, stddev and union_ns";
  } else if (message.starts_with("ambiguous column")) {
    advice = fmt::format("put its table first, as in TABLE.{}", word);
  } else if (message.ends_with("may not be modified")) {
    advice = "a query can only read";
  } else if (message == "integer overflow") {
    advice = "total() adds up what is too large for sum()";
  } else if (message.ends_with("syntax error") &&
             sqlite3_keyword_check(word.data(), static_cast<int>(word.size())) != 0 &&
             std::ranges::any_of(described, [&](const Table& table) { return table.find_column(word).has_value(); })) {
    advice = fmt::format("if you mean the column, write it as \"{}\"", word);
  }
  for (const Token& token : tokens) {
    if (token.offset == offset && (token.text.starts_with("\u2018") || token.text.starts_with("\u201C")))
      advice = "these quotes are curly; text goes in straight 'single quotes'";
  }
  if (advice.empty()) advice = "the SQL is SQLite's, and `layertrace tables` lists the tables and columns";
  return {message, sql, offset, advice};
}

}  // namespace layertrace::query
