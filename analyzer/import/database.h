#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "analyzer/import/scratch_file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace layertrace::imports {

/// An SQLite file whose schema varies with its writer's version. It may be compressed, damaged or forged: only its
/// stored rows are read, and no SQL of its own is run.
class Database {
 public:
  class Row {
   public:
    Row(sqlite3_stmt* statement, std::uint64_t& bytes_read) : statement_(statement), bytes_read_(bytes_read) {}

    std::optional<std::int64_t> operator[](int column) const;
    /// The same, with zero for null.
    std::int64_t integer(int column) const;
    std::string_view text(int column) const;

   private:
    sqlite3_stmt* statement_;
    std::uint64_t& bytes_read_;
  };

  /// Throws Error.
  explicit Database(const std::filesystem::path& path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  bool has(const std::string& table) const { return tables_.contains(table); }

  /// A table that is missing has no rows, and a column that is missing is null. Damage ends the rows early.
  void for_each_row(const std::string& table, std::initializer_list<std::string_view> columns,
                    const std::function<void(const Row&)>& on_row);

  /// The first thing that kept some of it from being read; empty if nothing has.
  const std::string& problem() const { return problem_; }
  bool is_cut_short() const { return is_cut_short_; }

 private:
  void open(const std::string& path, const char* options);
  bool goes_round_in_circles();
  void query(const std::string& sql, std::string_view subject, const std::function<void(const Row&)>& on_row);

  std::optional<ScratchFile> copy_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::set<std::string> tables_;
  std::string problem_;
  bool is_cut_short_ = false;
  std::uint64_t size_ = 0;  // unpacked
  std::uint64_t page_bytes_ = 0;
  std::uint64_t bytes_read_ = 0;  // by the current query
};

}  // namespace layertrace::imports
