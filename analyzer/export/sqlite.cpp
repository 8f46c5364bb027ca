// A table that has shared texts is a view, over rows that hold their numbers.

#include <sqlite3.h>

#include <deque>

#include "analyzer/export/table_writer.h"
#include "analyzer/model/error.h"
#include "analyzer/query/connection.h"

namespace layertrace::exports {
namespace {

using query::quoted_name;
using Type = Field::Type;

constexpr std::string_view kStackText = R"((WITH RECURSIVE chain(id, text) AS (
    SELECT caller_id, frame FROM frames WHERE frames.stack_id = own.stack_id UNION ALL
    SELECT caller_id, text || char(10) || frame FROM chain JOIN frames ON frames.stack_id = chain.id)
  SELECT text FROM chain WHERE id IS NULL) AS stack)";

class SqliteWriter final : public TableWriter {
 public:
  explicit SqliteWriter(const Destination& destination) : destination_(destination) {
    sqlite3* database = nullptr;
    const int status =
        sqlite3_open_v2(destination.draft().c_str(), &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    require(status == SQLITE_OK);
    // A draft that fails is thrown away, so it needs no journal.
    execute(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
        "CREATE TABLE _texts (id INTEGER PRIMARY KEY, text TEXT)");
    add_text_ = prepare("INSERT INTO _texts VALUES (?, ?)");
  }

  Rows add_table(std::string_view name, std::vector<Field> fields) override {
    const bool is_view = std::ranges::count(fields, Type::kSharedText, &Field::type) != 0;
    const std::string table = quoted_name(fmt::format("{}{}", is_view ? "_" : "", name));
    std::vector<std::string> stored;
    std::vector<std::string> shown;
    for (const Field& field : fields) {
      const std::string column = quoted_name(field.name);
      const bool is_key = name == kFramesTable && field.name == kStackId;
      const std::string_view type =
          field.type == Type::kSharedText || field.name == kStackId ? "INTEGER" : query::type_of(field.unit);
      stored.push_back(fmt::format("{} {}{}", column, type, is_key ? " PRIMARY KEY" : ""));
      if (field.name == kStackId && !is_key) shown.emplace_back(kStackText);
      shown.push_back(field.type == Type::kSharedText
                          ? fmt::format("(SELECT text FROM _texts WHERE id = own.{0}) AS {0}", column)
                          : column);
    }
    execute(fmt::format("CREATE TABLE {} ({})", table, fmt::join(stored, ", ")));
    if (is_view)
      execute(fmt::format("CREATE VIEW {} AS SELECT {} FROM {} own", quoted_name(name), fmt::join(shown, ", "), table));
    const std::string marks(fields.size(), '?');
    sqlite3_stmt* statement =
        inserts_.emplace_back(prepare(fmt::format("INSERT INTO {} VALUES ({})", table, fmt::join(marks, ",")))).get();
    return [this, statement, fields = std::move(fields)](std::span<const Value> values) {
      for (int index = 0; index < std::ssize(values); ++index)
        bind(statement, index + 1, fields[index].type, values[index]);
      run(statement);
    };
  }

  void begin_process(const Process& /*process*/) override {}
  void close_tables() override { inserts_.clear(); }

  void finish() override { execute("COMMIT"); }

 private:
  void bind(sqlite3_stmt* statement, int parameter, Type type, const Value& value) {
    if (value.is_null) {
      sqlite3_bind_null(statement, parameter);
    } else if (type == Type::kText) {
      sqlite3_bind_text64(statement, parameter, value.text.empty() ? "" : value.text.data(), value.text.size(),
                          SQLITE_STATIC, SQLITE_UTF8);
    } else if (type == Type::kReal) {
      sqlite3_bind_double(statement, parameter, value.real);
    } else {
      sqlite3_bind_int64(statement, parameter, value.integer);
      if (type == Type::kSharedText && value.integer > last_text_) add_text(value);
    }
  }

  void add_text(const Value& value) {
    sqlite3_bind_int64(add_text_.get(), 1, last_text_ = value.integer);
    bind(add_text_.get(), 2, Type::kText, value);
    run(add_text_.get());
  }

  void run(sqlite3_stmt* statement) const {
    require(sqlite3_step(statement) == SQLITE_DONE);
    sqlite3_reset(statement);
  }

  void execute(const std::string& sql) const {
    require(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  }

  query::Statement prepare(const std::string& sql) const {
    sqlite3_stmt* statement = nullptr;
    require(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr) == SQLITE_OK);
    return {statement, sqlite3_finalize};
  }

  void require(bool succeeded) const {
    if (!succeeded) destination_.fail(sqlite3_errmsg(database_.get()));
  }

  const Destination& destination_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close_v2};
  query::Statement add_text_{nullptr, nullptr};
  std::deque<query::Statement> inserts_;
  std::int64_t last_text_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> make_sqlite_writer(const Destination& destination, const Survey& /*survey*/) {
  return std::make_unique<SqliteWriter>(destination);
}

}  // namespace layertrace::exports
