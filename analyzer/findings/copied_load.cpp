// Large files that the page cache held, and that were copied out of it when they could have been mapped.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/read_files.h"

namespace layertrace::findings {

void copied_load(const Tables& tables, std::vector<Finding>& found) {
  constexpr double kLeastShare = 0.1;
  std::vector<Table::Row> copied;
  double bytes = 0;
  double time = 0;
  for (const Table::Row& file : stored_files(tables)) {
    // A mapping would wait for storage too, so a cold file is left to cold_load.
    if (file["cache"].text() != "warm" || !is_worth_mapping(tables, file)) continue;
    copied.push_back(file);
    bytes += file["read_bytes"].number();
    time += file["read_ns"].number();
  }
  time = std::min({time, loading_span(copied), run_time(tables)});
  if (copied.empty() || time < kLeastShare * run_time(tables)) return;

  const Table::Row largest =
      std::ranges::max(copied, {}, [](const Table::Row& file) { return file["read_bytes"].number(); });
  const std::string names = name_of_files(largest, copied.size());
  found.push_back(
      {.code = "copied_load",
       .subject = std::string(largest["path"].text()),
       .title = fmt::format("{} {} copied into memory, not mapped", names, copied.size() > 1 ? "are" : "is"),
       .message = fmt::format("Read calls copied {} of {} out of the page cache, which took {} of the run's {}.",
                              humanize(bytes, Unit::kBytes), names, humanize(time, Unit::kNanos),
                              humanize(run_time(tables), Unit::kNanos)),
       .advice = "Map it (mmap) if the program can use it as it is: that saves the copy, and faulting in a buffer. The "
                 "disk is not the cause.",
       .stake = {Resource::kFiles, time, run_time(tables)}});
}

}  // namespace layertrace::findings
