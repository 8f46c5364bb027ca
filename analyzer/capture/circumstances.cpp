#include "analyzer/capture/circumstances.h"

#include "schema/job_records.h"
#include "schema/settings.h"

namespace layertrace::capture {
namespace {

std::optional<std::int64_t> if_known(std::int64_t number) { return number < 0 ? std::nullopt : std::optional(number); }

void read_job(const schema::Job& job, const Definitions& definitions, Process& process) {
  // A rank may set itself up as a job of one, for a library that insists on having a group.
  if (job.rank < 0 || (job.ranks >= 0 && job.ranks < process.job.ranks)) return;
  process.rank = job.rank;
  process.job = {(*definitions.catalog)[definitions.names[job.launcher]], if_known(job.ranks),
                 if_known(job.local_rank)};
}

void read_clock(const schema::HostClock& record, WallClock& clock) {
  constexpr schema::Word kLargestError = 1ULL << 40U;
  clock.kernel = record.kernel;
  if (record.state == schema::ClockState::kUnsynchronized) clock.is_synchronized = false;
  if (record.state != schema::ClockState::kSynchronized) return;
  clock.is_synchronized = true;
  clock.most_error = std::min(record.most_error_ns, kLargestError);
  clock.estimated_error = std::min(record.estimated_error_ns, kLargestError);
}

}  // namespace

bool Circumstances::read(schema::Row row, const Definitions& definitions, Process& process) {
  switch (row.kind()) {
    case schema::Kind::kJob: read_job(row.as<schema::Job>(), definitions, process); return true;
    case schema::Kind::kHostClock: read_clock(row.as<schema::HostClock>(), process.clock); return true;
    case schema::Kind::kSwitch: switches.push_back(row.as<schema::Switch>()); return true;
    case schema::Kind::kOutputFailure: failure = row.as<schema::OutputFailure>(); return true;
    case schema::Kind::kChoices:
      choices = row.as<schema::Choices>();
      process.heap_sample_bytes = std::min(choices.heap_sample_bytes, schema::kLongestHeapInterval);
      process.stretch.left_out.clear();
      for (const auto& [name, subjects] : schema::kSubjectNames) {
        if ((choices.left_out & subjects) != 0) process.stretch.left_out.emplace_back(name);
      }
      return true;
    default: return false;
  }
}

}  // namespace layertrace::capture
