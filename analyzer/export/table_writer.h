#pragma once

// The report's tables and the raw events, for SQLite and Parquet.

#include <memory>
#include <span>

#include "analyzer/export/destination.h"
#include "analyzer/export/survey.h"

namespace layertrace::exports {

struct Field {
  enum class Type { kFlag, kInteger, kReal, kText, kSharedText };

  std::string_view name;
  Type type;
  Unit unit;
};

/// Of its field's type. Text is valid UTF-8.
struct Value {
  bool is_null = true;
  std::int64_t integer = 0;  // for a shared text, a number from 1 up, in the order in which they first come
  double real = 0;
  std::string_view text;  // a shared one lasts until its table is closed, and any other until the row is written
};

inline constexpr std::string_view kFramesTable = "frames";
inline constexpr std::string_view kStackId = "stack_id";

/// Each member may throw Error.
class TableWriter {
 public:
  using Rows = std::function<void(std::span<const Value>)>;

  virtual ~TableWriter() = default;

  virtual Rows add_table(std::string_view name, std::vector<Field> fields) = 0;

  /// The rows that follow, in the tables that are open, are the process's.
  virtual void begin_process(const Process& process) = 0;
  virtual void close_tables() = 0;
  virtual void finish() = 0;
};

std::unique_ptr<TableWriter> make_sqlite_writer(const Destination& destination, const Survey& survey);
std::unique_ptr<TableWriter> make_parquet_writer(const Destination& destination, const Survey& survey);

void write_tables(const Survey& survey, bool with_events, TableWriter& writer);

/// Writes each table of events, and returns a description of those and of `frames`.
Tables write_events(const Survey& survey, TableWriter& writer);

Field field_of(const Column& column);

/// `text` keeps what the value's is a view of.
Value value_of(const Cell& cell, std::string& text);

}  // namespace layertrace::exports
