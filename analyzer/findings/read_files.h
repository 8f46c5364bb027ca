#pragma once

#include "analyzer/table/table.h"

namespace layertrace::findings {

/// The rows of `files` that hold stored data.
inline std::vector<Table::Row> stored_files(const Tables& tables) {
  std::vector<Table::Row> files = table_named(tables, "files").where("type", "regular");
  std::erase_if(files, [](const Table::Row& file) { return file["device_class"].text() == "pseudo"; });
  return files;
}

/// As the program spelt it, without its folder.
inline std::string_view name_of_file(const Table::Row& file) {
  const std::string_view path = file[file["opened_as"].is_null() ? "path" : "opened_as"].text();
  return path.substr(path.rfind('/') + 1);
}

/// "model.gguf and 2 other files"
inline std::string name_of_files(const Table::Row& one, std::size_t count) {
  return std::string(name_of_file(one)) +
         (count > 1 ? " and " + counted(static_cast<double>(count - 1), "other file") : "");
}

/// A large file that was read, and may have been kept. One that streams through a small buffer gains little.
inline bool is_worth_mapping(const Tables& tables, const Table::Row& file) {
  constexpr double kFewestBytes = 64 << 20;
  const double bytes = file["read_bytes"].number() - file["reread_bytes"].number();
  if (bytes < kFewestBytes || file["write_bytes"].number() != 0) return false;
  double resident = 0;
  for (const Table::Row& process : table_named(tables, "system").all()) resident += process["peak_rss_bytes"].number();
  return resident >= bytes;
}

}  // namespace layertrace::findings
