#include "analyzer/query/store.h"

#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>

namespace layertrace::query {
namespace {

// One statement for many rows saves most of the cost of each.
constexpr std::size_t kRowsAtOnce = 64;

}  // namespace

Statement Store::Writer::prepare(std::size_t rows) const {
  const std::string row = width_ == 0 ? "(NULL)" : fmt::format("({})", fmt::join(std::string(width_, '?'), ","));
  return connection_.prepare(
      fmt::format("INSERT INTO {} VALUES {}", table_, fmt::join(std::vector<std::string_view>(rows, row), ",")));
}

void Store::Writer::insert(sqlite3_stmt* statement) {
  int parameter = 0;
  for (const Cell& cell : cells()) bind_cell(statement, ++parameter, cell);
  if (sqlite3_step(statement) != SQLITE_DONE) connection_.fail();
  sqlite3_reset(statement);
  cells().clear();
  rows_ = 0;
}

void Store::Writer::end_row() {
  if (++rows_ < kRowsAtOnce) return;
  if (!batch_) batch_ = prepare(rows_);
  insert(batch_.get());
}

void Store::Writer::flush() {
  if (rows_ != 0) insert(prepare(rows_).get());
}

Store::Store() {
  const auto text_of = [](sqlite3_context* context, int /*size*/, sqlite3_value** values) {
    Store& store = *static_cast<Store*>(sqlite3_user_data(context));
    // SQLite computes a generated column as it inserts too, and throws the value away.
    if (!store.is_sealed_ || sqlite3_value_type(values[1]) == SQLITE_NULL) return;
    try {
      if (const std::string* text = store.look_up(sqlite3_value_int(values[0]), sqlite3_value_int64(values[1])))
        sqlite3_result_text64(context, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } catch (const std::exception& error) {
      sqlite3_result_error(context, error.what(), -1);
    }
  };
  sqlite3_create_function(connection_.get(), "look_up", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, this,
                          text_of, nullptr, nullptr);
  connection_.execute("BEGIN");
}

Store::Writer& Store::add_table(std::string_view name, std::span<const StoredColumn> columns) {
  std::vector<std::string> stored;
  std::vector<std::string> shown;
  std::size_t width = 0;
  for (const auto& [column, is_kept, lookup] : columns) {
    const std::string own = quoted_name(column.name);
    shown.push_back(is_kept ? own : "NULL AS " + own);
    if (!is_kept) continue;
    ++width;
    if (!lookup) {
      stored.push_back(fmt::format("{} {}", own, type_of(column.unit)));
      continue;
    }
    const std::string key = quoted_name(fmt::format("{} key", column.name));
    const std::string call = fmt::format("look_up({}, {})", lookups_.size(), key);
    lookups_.push_back(lookup);
    stored.push_back(key + " INTEGER");
    // A join can index a generated column. An expression is computed later, for each group and not for each row.
    if (column.unit == Unit::kStack) {
      shown.back() = fmt::format("{} AS {}", call, own);
    } else {
      stored.push_back(fmt::format("{} TEXT AS ({})", own, call));
    }
  }
  if (stored.empty()) stored.emplace_back("placeholder");
  const std::string table = quoted_name(fmt::format("{} rows", name));
  connection_.execute(fmt::format("CREATE TABLE {} ({}); CREATE VIEW {} AS SELECT {} FROM {}", table,
                                  fmt::join(stored, ", "), quoted_name(name), fmt::join(shown, ", "), table));
  return writers_.emplace_back(connection_, table, width);
}

void Store::seal() {
  for (Writer& writer : writers_) writer.flush();
  connection_.execute("COMMIT; PRAGMA query_only = ON");
  is_sealed_ = true;
}

const std::string* Store::look_up(std::size_t lookup, std::int64_t key) {
  constexpr std::size_t kMostBytes = 64U << 20U;
  constexpr std::size_t kBytesOfEntry = 128;
  if (const auto known = texts_.find({lookup, key}); known != texts_.end()) return &known->second;
  const Cell cell = lookups_.at(lookup)(key);
  if (cell.is_null()) return nullptr;
  std::string text(cell.text());
  if (cell.is_stack()) {
    for (const Frame& frame : cell.frames()) text.append(text.empty() ? "" : "\n").append(frame.describe());
    stacks_.try_emplace(std::hash<std::string_view>()(text), cell);
  }
  if (text_bytes_ > kMostBytes) {
    texts_.clear();
    text_bytes_ = 0;
  }
  text_bytes_ += text.capacity() + kBytesOfEntry;
  return &texts_.try_emplace({lookup, key}, std::move(text)).first->second;
}

Cell Store::as_stack(Cell text) const {
  if (!text.is_text()) return text;
  const auto stack = stacks_.find(std::hash<std::string_view>()(text.text()));
  return stack == stacks_.end() ? std::move(text) : Cell(stack->second);
}

}  // namespace layertrace::query
