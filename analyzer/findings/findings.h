#pragma once

#include <string>
#include <vector>

#include "analyzer/table/table.h"

namespace layertrace::findings {

struct Finding {
  std::string code;
  std::string subject;
  std::string message;
  std::string advice;
};

/// Runs every rule over the tables.
Table make_findings_table(const Tables& tables);

}  // namespace layertrace::findings
