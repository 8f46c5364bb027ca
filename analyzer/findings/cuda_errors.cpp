// CUDA calls that failed, which a program may not have checked.

#include <fmt/format.h>

#include "analyzer/findings/findings.h"

namespace layertrace::findings {

void cuda_errors(const Tables& tables, std::vector<Finding>& found) {
  for (const Table::Row& function : table_named(tables, "api_calls").all()) {
    if (function["errors"].number() == 0) continue;
    found.push_back(
        {"cuda_errors", std::string(function["name"].text()),
         fmt::format("{} failed in {} of {}, first with error {}.", function["name"].text(), function.human("errors"),
                     counted(function["calls"].number(), "call"), function.human("first_error")),
         "Look the number up in cudaError_t. A call may also return the error of an earlier, asynchronous one."});
  }
}

}  // namespace layertrace::findings
