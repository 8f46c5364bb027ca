// A run that waited for storage to give it files that the page cache did not hold.

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/read_files.h"

namespace layertrace::findings {
namespace {

std::string advice_for(const Tables& tables, const Table::Row& file, bool is_parallel) {
  const bool is_slow_medium = file["device_class"].text() == "network" || file["device_class"].text() == "hdd";
  std::string advice = is_slow_medium
                           ? "Keep a copy on a local SSD, or read it into the page cache before the program starts."
                           : fmt::format("Read it into the page cache before the program starts{}.",
                                         is_parallel ? "" : ", or load it on several threads");
  if (file["read_ns"].number() <= file["load_ns"].number()) return advice;
  advice +=
      " A warm cache saves only the wait for storage: read calls still copy it, which on a fast disk can be "
      "most of this time.";
  return is_worth_mapping(tables, file) ? advice + " Mapping it (mmap) saves the copy." : advice;
}

}  // namespace

void cold_load(const Tables& tables, std::vector<Finding>& found) {
  constexpr double kFewestBytes = 1 << 20;
  constexpr double kLeastShare = 0.05;
  const bool is_lazy = std::ranges::count(found, "lazy_first_step", &Finding::code) != 0;
  std::vector<Table::Row> cold;
  double fetched = 0;
  double time = 0;
  bool is_bound = false;
  for (const Table::Row& file : stored_files(tables)) {
    const std::string_view cache = file["cache"].text();
    if ((cache != "cold" && cache != "partial") || file["storage_bytes"].number() < kFewestBytes) continue;
    const bool by_faults = file["load_timing"].text() == "samples";
    if (by_faults && is_lazy) continue;
    cold.push_back(file);
    fetched += file["storage_bytes"].number();
    time += file["read_ns"].number() + file["load_ns"].number();
    is_bound = is_bound || by_faults || cold.size() > 1;
  }
  const bool is_parallel = time > 1.5 * loading_span(cold);
  is_bound = is_bound || time > loading_span(cold);
  time = std::min({time, loading_span(cold), run_time(tables)});
  if (cold.empty() || time < kLeastShare * run_time(tables)) return;

  const Table::Row largest =
      std::ranges::max(cold, {}, [](const Table::Row& file) { return file["storage_bytes"].number(); });
  const std::string names = name_of_files(largest, cold.size());
  found.push_back({.code = "cold_load",
                   .subject = std::string(largest["path"].text()),
                   .title = fmt::format("{} had to come from storage", names),
                   .message = fmt::format("{} of {} was not in the page cache. Loading took {}{} of the run's {}.",
                                          humanize(fetched, Unit::kBytes), names, is_bound ? "at most " : "",
                                          humanize(time, Unit::kNanos), humanize(run_time(tables), Unit::kNanos)),
                   .advice = advice_for(tables, largest, is_parallel),
                   .stake = {Resource::kFiles, time, run_time(tables)}});
}

}  // namespace layertrace::findings
