#include "preload/runtime/job.h"

#include <sys/prctl.h>
#include <sys/timex.h>

#include <charconv>

#include "preload/runtime/environment.h"
#include "preload/runtime/recording.h"
#include "schema/hash.h"
#include "schema/job_records.h"

namespace layertrace::runtime {
namespace {

struct Launcher {
  std::string_view name;
  std::string_view rank;
  std::string_view ranks;
  std::string_view local_rank;
  std::string_view witness;  // a number that must be there too
};

// One that may run under another comes before it. RANK alone could mean anything, and a Slurm batch script has
// SLURM_PROCID without being a task of a step.
constexpr auto kLaunchers = std::to_array<Launcher>({
    {"torch", "RANK", "WORLD_SIZE", "LOCAL_RANK", "WORLD_SIZE"},
    {"horovod", "HOROVOD_RANK", "HOROVOD_SIZE", "HOROVOD_LOCAL_RANK"},
    {"open_mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"mvapich", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"},
    {"pmi", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"pals", "PALS_RANKID", "", "PALS_LOCAL_RANKID"},
    {"flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"},
    {"pmix", "PMIX_RANK"},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"},
});

struct Place {
  const Launcher* launcher = nullptr;
  schema::Job numbers{};
};

// A forked child inherits these. After the first session has started, `place` changes under the dictionary's lock.
constinit Place place;
constinit schema::HostClock clock{};

std::int64_t number_in(std::string_view name) {
  const std::string_view text = name.empty() ? "" : variable(name);
  std::int32_t number = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 ? number : schema::kUnknown;
}

Place find_place() {
  Place found;
  for (const Launcher& launcher : kLaunchers) {
    const schema::Job job{{}, number_in(launcher.rank), number_in(launcher.ranks), number_in(launcher.local_rank)};
    const bool is_witnessed = launcher.witness.empty() || number_in(launcher.witness) > 0;
    if (job.rank < 0 || !is_witnessed || (job.ranks >= 0 && job.rank >= job.ranks)) continue;
    // A launcher that speaks PMIx gives the size only under its own name.
    if (found.launcher == nullptr || found.numbers.rank == job.rank) found = {&launcher, job};
    if (found.numbers.ranks >= 0) break;
  }
  return found;
}

/// A seccomp filter may kill for adjtimex, as systemd's usually do. Those of container runtimes allow it.
bool may_ask_of_clock() {
  return sys::call(SYS_prctl, PR_GET_SECCOMP) == 0 || (place.launcher != nullptr && !is_systemd_service());
}

void learn_clock() {
  std::array<char, 40> boot_id{};
  const std::size_t size = sys::read_file("/proc/sys/kernel/random/boot_id", boot_id.data(), boot_id.size());
  if (size != 0) clock.kernel = schema::hash_bytes(boot_id.data(), size);
  timex state{};
  const long result = may_ask_of_clock() ? sys::call(SYS_adjtimex, &state) : -1;
  if (result < 0) return;
  const bool is_synchronized = result != TIME_ERROR && (state.status & STA_UNSYNC) == 0;
  clock.state = is_synchronized ? schema::ClockState::kSynchronized : schema::ClockState::kUnsynchronized;
  clock.most_error_ns = state.maxerror * 1000;
  clock.estimated_error_ns = state.esterror * 1000;
}

void define_place(record::Dictionary::Writer& writer) {
  if (place.launcher == nullptr) return;
  schema::Job job = place.numbers;
  job.launcher = writer.intern(place.launcher->name);
  writer.define(job);
}

}  // namespace

void learn_job() {
  place = find_place();
  learn_clock();
}

void define_job(record::Dictionary::Writer& writer) {
  define_place(writer);
  writer.define(clock);
}

void after_setting_variable(std::string_view name) {
  const Launcher& torch = kLaunchers.front();
  if (name != torch.rank && name != torch.ranks && name != torch.local_rank) return;
  const Place found = find_place();
  Session* session = current_session();
  if (session == nullptr || found.launcher != &torch) return;
  record::Dictionary::Writer writer(session->dictionary);
  place = found;
  define_place(writer);
}

}  // namespace layertrace::runtime
