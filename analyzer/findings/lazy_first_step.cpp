// A first step that was still loading the model.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/process_key.h"

namespace layertrace::findings {
namespace {

/// The least that the step's own work took: its user time, spread over the most cores that the process ever kept busy.
double computing_time(const Tables& tables, const Table::Row& startup) {
  double cores = 1;
  for (const Table::Row& sample : table_named(tables, "system_samples").all()) {
    if (ProcessKey(sample) == ProcessKey(startup)) cores = std::max(cores, sample["cpu_share"].number());
  }
  return std::min(startup["first_step_user_ns"].number() / cores, startup["first_step_ns"].number());
}

}  // namespace

void lazy_first_step(const Tables& tables, std::vector<Finding>& found) {
  constexpr double kFewestBytes = 1U << 20U;
  for (const Table::Row& row : table_named(tables, "startup").all()) {
    // Less than this may be the code of libraries, which any first step brings in.
    const double fetched = row["first_step_storage_bytes"].number();
    if (row["mapped_bytes"].number() == 0 || fetched < std::max(kFewestBytes, row["mapped_bytes"].number() / 4))
      continue;
    const bool has_later = !row["later_step_ns"].is_null();
    if (has_later && row["first_step_ns"].number() < 1.25 * row["later_step_ns"].number()) continue;
    const double computing = has_later ? row["later_step_ns"].number() : computing_time(tables, row);
    std::string yardstick = has_later ? " against " + row.human("later_step_ns") : "";
    if (!has_later && computing > 0)
      yardstick = fmt::format(", of which an estimated {} or more was computing", humanize(computing, Unit::kNanos));
    found.push_back(
        {.code = "lazy_first_step",
         .subject = row.human("pid"),
         .title = "The first step is still loading the model",
         .message = fmt::format("The first step of {} fetched {} from storage, and took {}{}. Its {} of mapped files "
                                "were most likely still being read, by page faults.",
                                row["program"].text(), row.human("first_step_storage_bytes"),
                                row.human("first_step_ns"), yardstick, row.human("mapped_bytes")),
         .advice = "Run a warm-up pass before taking requests, or read the weights into the page cache beforehand.",
         .stake = {Resource::kFiles, row["first_step_ns"].number() - computing, run_time(tables)}});
  }
}

}  // namespace layertrace::findings
