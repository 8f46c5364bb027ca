#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analyzer/table/cell.h"
#include "analyzer/table/units.h"

struct sqlite3;
struct sqlite3_stmt;

namespace layertrace::query {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// A private SQLite database with the functions of functions.h, which can open no file and load no code. What
/// outgrows its cache goes to a temporary file with no name.
class Connection {
 public:
  Connection();

  sqlite3* get() const { return database_.get(); }

  /// Null if SQLite refuses it.
  Statement try_prepare(const std::string& sql) const;

  // These throw Error.
  Statement prepare(const std::string& sql) const;
  void execute(const std::string& sql) const;
  [[noreturn]] void fail() const;

  /// Whether the last failure came from the machine, and not from the SQL.
  bool lacks_room() const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

std::string quoted_name(std::string_view name);

/// What a value is turned into, if it can be without loss. A whole share stays REAL, so that it divides as one.
std::string_view type_of(Unit unit);

/// The cell must outlast the statement's next step. A stack is null.
void bind_cell(sqlite3_stmt* statement, int parameter, const Cell& cell);

/// A blob becomes hexadecimal text.
Cell cell_at(sqlite3_stmt* statement, int column);

}  // namespace layertrace::query
