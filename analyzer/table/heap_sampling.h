#pragma once

#include "analyzer/table/table.h"

namespace layertrace {

/// Whether a space's figures are estimates, since it was sampled.
inline bool is_sampled(const Tables& tables, std::string_view space) {
  const std::vector<Table::Row> rows = table_named(tables, "memory").where("space", space);
  return !rows.empty() && !rows.front()["sample_bytes"].is_null();
}

}  // namespace layertrace
