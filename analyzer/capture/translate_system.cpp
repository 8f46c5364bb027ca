#include <algorithm>

#include "analyzer/capture/translate.h"
#include "analyzer/model/system_events.h"
#include "schema/system_records.h"

namespace layertrace::capture {
namespace {

/// No real figure is so large, and a few of these can be added safely.
Reading reading(std::int64_t value) { return value < 0 || value >= 1LL << 60U ? std::nullopt : Reading(value); }

ProcessCounters counters_of(const schema::SystemSample& record) {
  return {reading(record.user_ns),           reading(record.system_ns),          reading(record.minor_faults),
          reading(record.major_faults),      reading(record.voluntary_switches), reading(record.involuntary_switches),
          reading(record.storage_read),      reading(record.storage_written),    reading(record.read),
          reading(record.written),           reading(record.read_calls),         reading(record.write_calls),
          reading(record.faults_of_children)};
}

void leave_out_tool(const Translation& to, ProcessCounters& counters) {
  const auto take = [](Reading& counter, std::int64_t part) {
    if (counter) counter = std::max<std::int64_t>(*counter - part, 0);
  };
  take(counters.read_bytes, to.tool_reads.bytes);
  take(counters.read_calls, to.tool_reads.calls);
  take(counters.write_bytes, to.tool_writes.bytes);
  take(counters.write_calls, to.tool_writes.calls);
}

void add_ram(const schema::SystemSample& record, SystemSample& sample) {
  const Reading machine = reading(record.machine_total);
  const Reading available = reading(record.machine_available);
  const Reading limit = reading(record.cgroup_limit);
  sample.is_limited = limit && (!machine || *limit < *machine);
  if (!limit || !sample.is_limited) {
    sample.ram_total_bytes = machine;
    sample.ram_available_bytes = available;
    if (machine && available) sample.ram_used_bytes = std::max<std::int64_t>(*machine - *available, 0);
    return;
  }
  sample.ram_total_bytes = limit;
  const Reading usage = reading(record.cgroup_usage);
  const Reading cache = reading(record.cgroup_file_cache);
  if (!usage || !cache) return;
  const std::int64_t used = std::max<std::int64_t>(*usage - *cache, 0);
  sample.ram_used_bytes = used;
  sample.ram_available_bytes = std::clamp<std::int64_t>(*limit - used, 0, available.value_or(*limit));
}

void publish(const schema::SystemSample& record, const Translation& to) {
  const auto occasion = record.occasion <= schema::SampleOccasion::kEnd
                            ? static_cast<SystemSample::Occasion>(record.occasion)
                            : SystemSample::Occasion::kInterval;
  SystemSample sample{to.moment,
                      occasion,
                      counters_of(record),
                      reading(record.resident),
                      reading(record.anonymous),
                      reading(record.file),
                      reading(record.shared),
                      reading(record.swapped),
                      reading(record.highest_resident),
                      reading(record.threads)};
  leave_out_tool(to, sample.counters);
  add_ram(record, sample);
  if (record.since_fork != 0) sample.since_fork = to.clock.duration(record.since_fork);
  to.bus.publish(sample);
}

}  // namespace

void add_system_records(Translators& translators) {
  translators.add<schema::SystemSample>([](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
