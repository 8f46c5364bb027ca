#include "analyzer/findings/findings.h"

#include <algorithm>

namespace layertrace::findings {

// Each is defined in the file of its name.
using Rule = void(const Tables&, std::vector<Finding>&);
Rule slow_layer;
Rule memory_growth;
Rule unreachable_memory;
Rule cuda_errors;
Rule lazy_first_step;
Rule low_memory;
Rule file_reread;
Rule tiny_reads;
Rule cold_load;
Rule copied_load;
Rule steady_allocation;
Rule steady_page_faults;
Rule launch_bound;
Rule input_bound;
Rule needless_sync;
Rule pageable_copies;
Rule tensor_cores_unused;
Rule low_occupancy;
Rule exposed_communication;
Rule straggler;

namespace {

std::vector<Finding> run_rules(const Tables& tables) {
  std::vector<Finding> found;
  slow_layer(tables, found);
  memory_growth(tables, found);
  unreachable_memory(tables, found);
  cuda_errors(tables, found);
  lazy_first_step(tables, found);
  low_memory(tables, found);
  file_reread(tables, found);
  tiny_reads(tables, found);
  cold_load(tables, found);  // it leaves out what lazy_first_step has told of
  copied_load(tables, found);
  steady_allocation(tables, found);
  steady_page_faults(tables, found);
  launch_bound(tables, found);
  input_bound(tables, found);
  needless_sync(tables, found);
  pageable_copies(tables, found);
  tensor_cores_unused(tables, found);
  low_occupancy(tables, found);
  exposed_communication(tables, found);
  straggler(tables, found);
  return found;
}

bool is_time(const Stake& stake) { return stake.resource != Resource::kNone && stake.resource != Resource::kMemory; }

/// A leak is a warning however small, since it grows with the run.
const char* severity_of(const Stake& stake) {
  const std::optional<double> share = stake.share();
  if (share >= 0.5) return "error";
  return is_time(stake) && share && *share < 0.01 ? "info" : "warning";
}

}  // namespace

Table make_findings_table(const Tables& tables) {
  std::vector<Finding> found = run_rules(tables);
  std::ranges::stable_sort(found, std::greater(), [](const Finding& finding) { return finding.stake.share(); });
  return make_table<Finding>(
      "findings", "Each conclusion drawn from the other tables, by what is at stake.", found,
      {{"severity", Unit::kText, "error with half or more at stake, info with under 1% of the time, or warning.",
        [](const Finding& row) { return severity_of(row.stake); }},
       {"code", Unit::kText, "The rule, such as slow_layer or memory_growth.", &Finding::code},
       {"subject", Unit::kText, "What it is about: a layer's path, a frame or a function.", &Finding::subject},
       {"message", Unit::kText, "The conclusion, with its evidence.", &Finding::message},
       {"advice", Unit::kText, "What to do next.", &Finding::advice},
       {"rank", Unit::kId, "Its place by stake_share, from 1.",
        [&](const Finding& row) { return &row - found.data() + 1; }},
       {"title", Unit::kText, "The conclusion in a few words.", &Finding::title},
       {"resource", Unit::kText, "What a remedy would free: host, device, communication, files or memory.",
        [](const Finding& row) { return null_if_empty(kResourceNames[static_cast<std::size_t>(row.stake.resource)]); }},
       {"stake_ns", Unit::kNanos, "An estimate of the most time that a remedy could save.",
        [](const Finding& row) { return is_time(row.stake) ? large_count(row.stake.amount) : Cell(); }},
       {"stake_bytes", Unit::kBytes, "The same for memory.",
        [](const Finding& row) {
          return row.stake.resource == Resource::kMemory ? large_count(row.stake.amount) : Cell();
        }},
       {"stake_share", Unit::kShare, "Either, as a part of the steps' time, of the run, or of the peak.",
        [](const Finding& row) { return row.stake.share(); }}});
}

}  // namespace layertrace::findings
