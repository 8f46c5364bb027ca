#pragma once

#include <deque>

#include "analyzer/model/hash_map.h"
#include "analyzer/query/connection.h"
#include "analyzer/query/row_writer.h"

namespace layertrace::query {

/// Tables in an SQLite database. Each is a view, which hides how its rows are kept.
class Store final : public TableSink {
 public:
  class Writer final : public RowWriter {
   public:
    Writer(const Connection& connection, std::string table, std::size_t width)
        : connection_(connection), table_(std::move(table)), width_(width) {}

    void end_row() override;
    void flush();

   private:
    Statement prepare(std::size_t rows) const;
    void insert(sqlite3_stmt* statement);

    const Connection& connection_;
    std::string table_;
    std::size_t width_;
    std::size_t rows_ = 0;
    Statement batch_{nullptr, nullptr};
  };

  Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  Writer& add_table(std::string_view name, std::span<const StoredColumn> columns) override;

  /// Ends the writing. No lookup is called until then.
  void seal();

  const Connection& connection() const { return connection_; }

  /// The stack that a text was made from, or else the text.
  Cell as_stack(Cell text) const;

 private:
  /// Null for a null.
  const std::string* look_up(std::size_t lookup, std::int64_t key);

  Connection connection_;
  std::deque<Writer> writers_;
  std::vector<Lookup> lookups_;
  bool is_sealed_ = false;

  HashMap<std::pair<std::size_t, std::int64_t>, std::string> texts_;  // those lately looked up
  std::size_t text_bytes_ = 0;
  HashMap<std::size_t, Cell> stacks_;  // by the hash of their text
};

}  // namespace layertrace::query
