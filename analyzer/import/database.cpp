#include "analyzer/import/database.h"

#include <fmt/ranges.h>
#include <sqlite3.h>

#include <vector>

#include "analyzer/import/byte_stream.h"
#include "analyzer/model/error.h"
#include "analyzer/model/input_file.h"

namespace layertrace::imports {
namespace {

constexpr std::size_t kLargestPage = 1U << 16U;

struct Layout {
  explicit Layout(std::string_view header) {
    const auto number = [&](std::size_t offset, std::size_t size) {
      std::uint64_t value = 0;
      for (const unsigned char byte : header.substr(offset, size)) value = value << 8U | byte;
      return value;
    };
    page_bytes = number(16, 2);
    if (page_bytes < 2) page_bytes = kLargestPage;  // which its two bytes cannot hold
    bytes = page_bytes * number(28, 4);
  }

  std::uint64_t page_bytes;
  std::uint64_t bytes;
};

std::string uri_of(const std::filesystem::path& path) {
  const std::string name = std::filesystem::absolute(path);
  std::string uri = "file://";
  for (const unsigned char byte : name) uri += byte == '/' ? "/" : fmt::format("%{:02x}", byte);
  return uri;
}

void distrust(sqlite3* connection) {
  for (const int feature :
       {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA})
    sqlite3_db_config(connection, feature, 0, nullptr);
  sqlite3_drop_modules(connection, nullptr);
  constexpr int kLongestValue = 16 << 20;
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, kLongestValue);
}

}  // namespace

std::optional<std::int64_t> Database::Row::operator[](int column) const {
  sqlite3_value* value = sqlite3_column_value(statement_, column);
  return sqlite3_value_type(value) == SQLITE_NULL ? std::nullopt : std::optional(sqlite3_value_int64(value));
}

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::text(int column) const {
  const unsigned char* text = sqlite3_column_text(statement_, column);
  const std::string_view value = text == nullptr ? "" : reinterpret_cast<const char*>(text);
  bytes_read_ += value.size();
  return value;
}

Database::Database(const std::filesystem::path& path) : connection_(nullptr, sqlite3_close) {
  const std::unique_ptr<ByteStream> bytes = open_bytes(path);
  std::string block(kLargestPage, '\0');
  std::size_t count = bytes->read(block);
  const Layout layout(block);
  const InputFile file(path);
  std::uint64_t size = file.size();
  if (char first = 0; file.read_object(0, first) && first == block.front() && size % layout.page_bytes == 0) {
    // An immutable database takes no locks, and neither opens nor makes the journals beside it.
    open(path, "?immutable=1");
  } else {
    // SQLite would fill a part of a page with zeros, and read those as figures.
    copy_.emplace([this](const std::string& name) { open(name, ""); });
    // It is filled once open, so it is not immutable. These bytes could ask for a write-ahead log beside it.
    block[18] = block[19] = 1;
    for (size = 0; count != 0; count = bytes->read(block)) {
      copy_->append(std::as_bytes(std::span(block).first(count - count % layout.page_bytes)));
      size += count;
    }
  }
  problem_ = bytes->problem();
  if (problem_.empty() && size < layout.bytes)
    problem_ = fmt::format("it is cut short at byte {} of {}", size, layout.bytes);
  is_cut_short_ = !problem_.empty();
  size_ = size;
  page_bytes_ = layout.page_bytes;
  std::error_code error;
  if (const std::string log = path.string() + "-wal"; std::filesystem::file_size(log, error) != 0 && !error)
    problem_ = fmt::format("its latest changes are still in {}; open and close it with sqlite3 to merge them", log);
  query("PRAGMA cell_size_check = ON", "its header", [](const Row& /*row*/) {});
  // This has SQLite read what there is of a file that is too short.
  query("PRAGMA writable_schema = ON", "its header", [](const Row& /*row*/) {});
  query("SELECT name FROM sqlite_master WHERE type = 'table'", "its list of tables",
        [this](const Row& row) { tables_.emplace(row.text(0)); });
}

void Database::open(const std::string& path, const char* options) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2((uri_of(path) + options).c_str(), &connection,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, nullptr);
  connection_.reset(connection);
  if (result != SQLITE_OK) throw Error("cannot read {}: {}", path, sqlite3_errstr(result));
  distrust(connection);
  constexpr int kStepsBetweenLooks = 1000;
  sqlite3_progress_handler(
      connection, kStepsBetweenLooks,
      [](void* self) { return static_cast<Database*>(self)->goes_round_in_circles() ? 1 : 0; }, this);
}

/// In a forged file many rows can share a page, a cell or a default value. An honest table is read about once.
bool Database::goes_round_in_circles() {
  constexpr std::uint64_t kMostPasses = 32;
  for (const int counter : {SQLITE_DBSTATUS_CACHE_HIT, SQLITE_DBSTATUS_CACHE_MISS}) {
    int pages = 0;
    int unused = 0;
    sqlite3_db_status(connection_.get(), counter, &pages, &unused, 1);
    bytes_read_ += pages * page_bytes_;
  }
  return bytes_read_ / kMostPasses > size_;
}

void Database::for_each_row(const std::string& table, std::initializer_list<std::string_view> columns,
                            const std::function<void(const Row&)>& on_row) {
  if (!has(table)) return;
  const std::string subject = "its table " + table;
  // The list of tables may call a view one, and merely listing a view's columns compiles it.
  if (sqlite3_table_column_metadata(connection_.get(), "main", table.c_str(), nullptr, nullptr, nullptr, nullptr,
                                    nullptr, nullptr) != SQLITE_OK) {
    if (problem_.empty()) problem_ = subject + " is not a table of stored rows";
    return;
  }
  std::set<std::string, std::less<>> present;  // which leaves out computed columns
  query(fmt::format("PRAGMA table_info({})", table), subject, [&](const Row& row) { present.emplace(row.text(1)); });
  std::vector<std::string> selected;
  for (const std::string_view column : columns)
    selected.push_back(present.contains(column) ? fmt::format("\"{}\"", column) : "NULL");
  query(fmt::format("SELECT {} FROM {}", fmt::join(selected, ", "), table), subject, on_row);
}

void Database::query(const std::string& sql, std::string_view subject, const std::function<void(const Row&)>& on_row) {
  sqlite3_stmt* prepared = nullptr;
  bytes_read_ = 0;
  int result = sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared, sqlite3_finalize);
  std::uint64_t rows = 0;
  for (; prepared != nullptr && (result = sqlite3_step(prepared)) == SQLITE_ROW; ++rows)
    on_row(Row(prepared, bytes_read_));
  if (result == SQLITE_DONE || !problem_.empty()) return;
  problem_ = fmt::format(
      "{} cannot be read from row {} ({})", subject, rows + 1,
      result == SQLITE_INTERRUPT ? "it holds far more than the file can" : sqlite3_errmsg(connection_.get()));
}

}  // namespace layertrace::imports
