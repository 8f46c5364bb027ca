// Whether a capture can be written in a place, and what survives there.

#include <mntent.h>
#include <sys/resource.h>

#include <csignal>

#include "analyzer/capture/inventory.h"
#include "analyzer/doctor/checks.h"
#include "analyzer/doctor/probe.h"
#include "analyzer/launch/obstacles.h"

namespace layertrace::doctor {
namespace {

namespace fs = std::filesystem;
using enum Verdict;

constexpr const char* kElsewhere = "Choose another directory with -o or LAYERTRACE_OUTPUT.";

std::string size_of(std::uintmax_t bytes) { return humanize(static_cast<double>(bytes), Unit::kBytes); }

/// By name, since statfs has one number for ext2 to ext4, and one for all of FUSE. Empty if it is not known.
std::string file_system_of(const fs::path& directory) {
  std::error_code error;
  const std::string path = (fs::canonical(directory, error) / "").string();
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"), endmntent);
  std::string type;
  std::size_t longest = 0;
  while (const mntent* mount = mounts ? getmntent(mounts.get()) : nullptr) {
    const std::string point = (fs::path(mount->mnt_dir) / "").string();
    if (!path.starts_with(point) || point.size() < longest) continue;
    longest = point.size();
    type = mount->mnt_type;
  }
  return type;
}

Check check_space(const fs::path& directory) {
  constexpr std::uintmax_t kLittle = 1U << 30U;
  std::error_code error;
  const fs::space_info space = fs::space(directory, error);
  const std::string type = file_system_of(directory);
  const std::string volume = type.empty() ? "Its file system" : fmt::format("Its file system, {},", type);
  if (error || space.capacity == 0) return {"space", kUnknown, volume + " does not say how much room it has."};
  const std::string message = fmt::format("{} has {} free{}.", volume, size_of(space.available),
                                          type == "tmpfs" ? ", which is taken from RAM" : "");
  if (space.available >= kLittle) return {"space", kOk, message};
  return {"space", kWarning, message + " Recording stops when it is full.",
          "Record elsewhere, or set --max-size or --keep-last."};
}

Check check_kill(const Probe* probe, const fs::path& directory) {
  if (probe == nullptr) return {"kill", kUnknown, "Whether a kill loses events there takes a trial of the shim."};
  const Trial trial = probe->record("killed", {.place = directory});
  if (trial.signal != SIGKILL || !trial.process || !trial.errors.empty())
    return {"kill", kProblem,
            fmt::format("A trial recording there failed: the program {}.",
                        trial.errors.empty() ? "left no capture" : fmt::format("said \"{}\"", trial.errors.front())),
            kElsewhere};
  if (!trial.process->more_may_be_lost) return {"kill", kOk, "A program that was killed there lost none of its calls."};
  return {"kill", kWarning, "A program that is killed or crashes there loses its last calls, about 0.25 s of them.",
          "Record to ext4, XFS, F2FS, tmpfs or overlayfs, and move the capture afterwards."};
}

}  // namespace

Checks check_output(const Probe* probe, const fs::path& output) {
  std::error_code error;
  const fs::path wanted = output.empty() ? fs::current_path(error) : fs::absolute(output, error);
  if (error)
    return {
        {"directory", kProblem, fmt::format("The current directory is unusable: {}.", error.message()), kElsewhere}};
  if (launch::leads_through_planted_link(wanted)) {
    return {{"directory", kProblem,
             fmt::format("Another user's symbolic link is on the way to {}, so the shim refuses it.", wanted.string()),
             kElsewhere}};
  }
  const fs::path existing = launch::nearest_existing(wanted);
  if (const std::string obstacle = launch::obstacle_to_writing(wanted); !obstacle.empty())
    return {{"directory", kProblem, fmt::format("Nothing can be written in {}: {}.", existing.string(), obstacle),
             kElsewhere}};

  Checks checks{
      {"directory", kOk, fmt::format("{} can be {}.", wanted.string(), existing == wanted ? "written" : "made")}};
  if (!output.empty() && capture::holds_capture(output)) {
    checks.front() = {"directory", kWarning,
                      fmt::format("{} holds a capture already. The bare preload would add to it.", wanted.string()),
                      "Remove it, choose another, or pass --append to report both runs as one."};
  }
  checks.push_back(check_space(existing));
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    checks.push_back(
        {"file_size", kWarning,
         fmt::format("A process's recording stops at {}, the limit on a file's size.", size_of(limit.rlim_cur)),
         "Raise `ulimit -f`, or stay under it with --keep-last."});
  }
  checks.push_back(check_kill(probe, existing));
  return checks;
}

}  // namespace layertrace::doctor
