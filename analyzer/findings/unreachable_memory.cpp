// Blocks that the scan at exit proved lost, and that memory_growth has not told of.

#include <fmt/format.h>

#include "analyzer/findings/findings.h"

namespace layertrace::findings {

void unreachable_memory(const Tables& tables, std::vector<Finding>& found) {
  constexpr std::size_t kMost = 10;
  std::size_t count = 0;
  for (const Table::Row& leak : table_named(tables, "leaks").where("kind", "unreachable")) {
    if (++count > kMost) break;
    const std::vector<Frame> frames = leak["stack"].frames();
    const bool is_indirect = leak["direct_bytes"].number() == 0 && leak["indirect_bytes"].number() != 0;
    found.push_back(
        {.code = "unreachable_memory",
         .subject = describe_site(frames),
         .title = fmt::format("Blocks of {} memory are lost", leak["space"].text()),
         .message = fmt::format("Lost {} of {} memory in {}, from {}.{}", counted(leak["total_bytes"].number(), "byte"),
                                leak["space"].text(), counted(leak["count"].number(), "block"), describe_origin(frames),
                                is_indirect ? " Only other lost blocks point at it." : ""),
         .advice = is_indirect ? "Mend the direct leaks first, since this one may go with them."
                               : "Free these blocks before the last pointer to them goes.",
         .stake = {Resource::kMemory, leak["total_bytes"].number(), peak_memory(tables)}});
  }
}

}  // namespace layertrace::findings
