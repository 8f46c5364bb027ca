#pragma once

#include <optional>
#include <string_view>

#include "analyzer/table/table.h"

namespace layertrace::findings {

/// Joins the rows of one process. A pid is unique only on its host, which an imported trace may not name.
struct ProcessKey {
  /// The row needs all three columns.
  explicit ProcessKey(const Table::Row& row) : pid(row["pid"].number()), host(row["host"].text()) {
    if (const Cell cell = row["rank"]; !cell.is_null()) rank = cell.number();
  }

  auto operator<=>(const ProcessKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  double pid;
  std::string_view host;
  std::optional<double> rank;
};

}  // namespace layertrace::findings
