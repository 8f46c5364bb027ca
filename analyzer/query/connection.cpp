#include "analyzer/query/connection.h"

#include <sqlite3.h>

#include "analyzer/model/error.h"
#include "analyzer/query/functions.h"

namespace layertrace::query {

Connection::Connection() : database_(nullptr, sqlite3_close_v2) {
  sqlite3* database = nullptr;
  const int status =
      sqlite3_open_v2("", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  if (status != SQLITE_OK) fail();
  sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
  // With DQS, a misspelt "column" would silently be taken for text.
  for (const int option :
       {SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, SQLITE_DBCONFIG_DQS_DML})
    sqlite3_db_config(database, option, 0, nullptr);
  execute(
      "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; PRAGMA temp_store = FILE; PRAGMA cache_size = -32768");
  add_functions(database);
}

Statement Connection::try_prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(get(), sql.c_str(), -1, &statement, nullptr);
  return {statement, sqlite3_finalize};
}

Statement Connection::prepare(const std::string& sql) const {
  Statement statement = try_prepare(sql);
  if (!statement) fail();
  return statement;
}

void Connection::execute(const std::string& sql) const {
  if (sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

bool Connection::lacks_room() const {
  const int code = sqlite3_errcode(get());
  return code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN || code == SQLITE_NOMEM;
}

void Connection::fail() const {
  if (sqlite3_errcode(get()) == SQLITE_NOMEM) throw std::bad_alloc();
  if (!lacks_room()) throw Error("SQLite: {}", sqlite3_errmsg(get()));
  throw Error("cannot use a temporary file: {}. Set TMPDIR to a directory with room, or narrow --from and --to",
              sqlite3_errmsg(get()));
}

std::string quoted_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string_view type_of(Unit unit) {
  switch (unit) {
    case Unit::kText:
    case Unit::kStack: return "TEXT";
    case Unit::kFlag:
    case Unit::kId:
    case Unit::kCount:
    case Unit::kNanos:
    case Unit::kBytes:
    case Unit::kFlops: return "INTEGER";
    default: return "REAL";
  }
}

void bind_cell(sqlite3_stmt* statement, int parameter, const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell.value())) {
    sqlite3_bind_int64(statement, parameter, *integer);
  } else if (cell.is_text()) {
    const std::string_view text = cell.text();
    sqlite3_bind_text64(statement, parameter, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  } else if (const auto* real = std::get_if<double>(&cell.value())) {
    sqlite3_bind_double(statement, parameter, *real);
  } else if (const auto* flag = std::get_if<bool>(&cell.value())) {
    sqlite3_bind_int(statement, parameter, *flag ? 1 : 0);
  } else {
    sqlite3_bind_null(statement, parameter);
  }
}

Cell cell_at(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement, column));
  const std::string_view bytes(data, sqlite3_column_bytes(statement, column));
  if (type == SQLITE_TEXT) return std::string(bytes);
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

}  // namespace layertrace::query
