// Stacks whose live blocks accumulate.

#include <fmt/format.h>

#include "analyzer/findings/findings.h"
#include "analyzer/table/heap_sampling.h"
#include "analyzer/table/leak_groups.h"

namespace layertrace::findings {

namespace {

/// The group's other sites may be small parts of one object, or most of the leak.
std::string describe_companions(const LeakGroup& group) {
  double bytes = 0;
  double stacks = -static_cast<double>(group.main_rows().size());
  for (const Table::Row& row : group.rows) {
    if (row["space"].text() != group.rows.front()["space"].text()) continue;
    bytes += row["total_bytes"].number();
    ++stacks;
  }
  if (bytes < 1.1 * group.main_sum("total_bytes")) return "";
  return fmt::format(" With {} that grow{} alike, it is {}.", counted(stacks, "other stack"), stacks == 1 ? "s" : "",
                     humanize(bytes, Unit::kBytes));
}

}  // namespace

void memory_growth(const Tables& tables, std::vector<Finding>& found) {
  constexpr std::size_t kMost = 10;
  std::size_t count = 0;
  for (const LeakGroup& group : growing_groups(table_named(tables, "leaks"))) {
    if (++count > kMost) break;
    const Table::Row& leak = group.rows.front();
    const std::vector<Frame> frames = leak["stack"].frames();
    const double lost = group.main_sum("unreachable_bytes");
    // Without steps to count by, a long load looks the same.
    const bool may_be_loading = leak["bytes_per_step"].is_null() && lost == 0;
    std::string message = fmt::format("Leaking {}{}: {} of {} memory in {}, from {}", group.rate(),
                                      may_be_loading ? ", unless it is still loading" : "",
                                      counted(group.main_sum("total_bytes"), "byte"), leak["space"].text(),
                                      counted(group.main_sum("count"), "block"), describe_origin(frames));
    message += leak["layer"].is_null() ? "." : fmt::format(", in {}.", leak["layer"].text());
    if (leak["levelling_off"].flag()) message += " It is levelling off.";
    if (group.main_sum("live_bytes") == 0) message += " It is freed only at the end.";
    if (lost != 0) message += fmt::format(" Nothing points at {} of it.", humanize(lost, Unit::kBytes));
    message += describe_companions(group);
    if (is_sampled(tables, leak["space"].text())) message += " These are estimates, from a sample of the heap.";
    found.push_back(
        {.code = "memory_growth",
         .subject = describe_site(frames),
         .title = fmt::format("The use of {} memory keeps growing, by {}", leak["space"].text(), group.rate()),
         .message = message,
         .advice = "Free these blocks when their work is done. If they are a cache, check that it has a limit.",
         .stake = {Resource::kMemory, group.main_sum("total_bytes"), peak_memory(tables)}});
  }
}

}  // namespace layertrace::findings
