// Exports of Nsight Systems. Most changes are made with SQL, so that they reach the analyses; the rest damage pages.

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

#include "dice.h"
#include "harness.h"

namespace layertrace::fuzz {
namespace {

class Copy {
 public:
  explicit Copy(std::string_view file) {
    sqlite3_open(":memory:", &database_);
    auto* bytes = static_cast<unsigned char*>(sqlite3_malloc64(file.size()));
    std::ranges::copy(file, bytes);
    const auto size = static_cast<sqlite3_int64>(file.size());
    sqlite3_deserialize(database_, "main", bytes, size, size,
                        SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
    constexpr int kMostSteps = 100'000;
    sqlite3_progress_handler(
        database_, kMostSteps, [](void* /*context*/) { return 1; }, nullptr);
  }
  ~Copy() { sqlite3_close(database_); }
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;

  /// The first column of each row. A statement that fails changes nothing.
  std::vector<std::string> run(const std::string& sql) {
    std::vector<std::string> values;
    const auto take = [](void* list, int /*count*/, char** row, char** /*names*/) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(row[0] == nullptr ? "" : row[0]);
      return 0;
    };
    sqlite3_exec(database_, sql.c_str(), take, &values, nullptr);
    return values;
  }

  std::string file() {
    sqlite3_int64 size = 0;
    const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes(sqlite3_serialize(database_, "main", &size, 0),
                                                                        sqlite3_free);
    return bytes ? std::string(text_of(bytes.get(), size)) : "";
  }

 private:
  sqlite3* database_ = nullptr;
};

std::string changed(const std::string& old, Dice& dice) {
  static constexpr std::array kOddValues{"NULL", "1e300", "-0.5", "x'ff00'", "''"};
  if (dice.one_in(10)) return dice.among(kOddValues);
  if (old.find_first_not_of("-0123456789") == std::string::npos)
    return std::to_string(static_cast<std::int64_t>(dice.number(std::strtoll(old.c_str(), nullptr, 10))));
  std::string hex;
  for (const unsigned char byte : dice.text(old)) hex += fmt::format("{:02x}", byte);
  return fmt::format("CAST(x'{}' AS TEXT)", hex);
}

void change_table(Copy& copy, const std::string& table, Dice& dice) {
  const std::vector<std::string> columns = copy.run(fmt::format("SELECT name FROM pragma_table_info('{}')", table));
  if (columns.empty()) return;
  const std::string column = fmt::format("\"{}\"", dice.among(columns));
  const std::vector<std::string> values = copy.run(fmt::format("SELECT {} FROM {}", column, table));
  if (values.empty()) return;
  const std::size_t period = dice.one_in(3) ? 1 + dice.below(4) : values.size();
  const std::string some = fmt::format("rowid % {} = {}", period, dice.below(period));
  const std::string value = changed(dice.among(values), dice);
  if (dice.one_in(60)) {
    copy.run(fmt::format("ALTER TABLE {} DROP COLUMN {}", table, column));
  } else if (dice.one_in(12)) {
    copy.run(fmt::format("DELETE FROM {} WHERE {}", table, some));
  } else if (dice.one_in(12)) {
    copy.run(fmt::format("INSERT INTO {0} SELECT * FROM {0} WHERE {1}", table, some));
  } else if (dice.one_in(8)) {
    copy.run(fmt::format("UPDATE {0} SET start = start + {1}, end = end + {1} WHERE {2}", table, value, some));
  } else if (dice.one_in(6)) {
    copy.run(fmt::format("UPDATE {0} SET {1} = (SELECT {1} FROM {0} LIMIT 1 OFFSET {2}) WHERE {3}", table, column,
                         dice.below(values.size()), some));
  } else {
    copy.run(fmt::format("UPDATE {} SET {} = {} WHERE {}", table, column, value, some));
  }
}

std::string mutate(std::string_view file, Dice& dice) {
  if (dice.one_in(8)) {
    std::string damaged = Dice::bytes(std::string(file));
    damaged.resize(file.size());
    return damaged;
  }
  Copy copy(file);
  const std::vector<std::string> tables = copy.run("SELECT name FROM sqlite_master WHERE type = 'table'");
  if (tables.empty() || dice.one_in(50)) return "";
  for (std::size_t left = dice.changes(); left > 0; --left) change_table(copy, dice.among(tables), dice);
  return copy.file();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  report_on("input.sqlite", text_of(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Dice dice(seed);
  return hand_over(mutate(text_of(data, size), dice), data, size, most);
}

}  // namespace layertrace::fuzz
