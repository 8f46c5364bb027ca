#include "analyzer/capture/remote.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <set>

#include "analyzer/model/error.h"
#include "schema/spool.h"

namespace layertrace::capture {
namespace {

namespace fs = std::filesystem;
using schema::SpoolHeader;
using schema::SwitchRequest;
using State = LiveProcess::State;

std::uint64_t unix_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// From HOST-PID-N.
std::optional<LiveProcess> process_named(std::string_view stem) {
  stem = stem.substr(0, stem.rfind('-'));
  const std::size_t dash = stem.rfind('-');
  LiveProcess process{std::string(stem.substr(0, dash))};
  if (dash == std::string_view::npos ||
      std::from_chars(stem.begin() + dash + 1, stem.end(), process.pid).ptr != stem.end())
    return {};
  return process;
}

class SpoolFile {
 public:
  SpoolFile(const fs::path& path, bool to_write)
      : path_(path), descriptor_(open(path.c_str(), (to_write ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_NONBLOCK)) {
    // Its process may have just ended.
    if (descriptor_ < 0 && errno != ENOENT) throw Error("cannot open {}: {}", path.string(), describe_errno(errno));
  }
  ~SpoolFile() { close(descriptor_); }
  SpoolFile(const SpoolFile&) = delete;
  SpoolFile& operator=(const SpoolFile&) = delete;

  /// None if it is no spool, or not yet.
  std::optional<SpoolHeader> header() const {
    SpoolHeader header{};
    const bool is_sound = pread(descriptor_, &header, sizeof header, 0) == sizeof header &&
                          header.signature == schema::kSpoolSignature && header.version == schema::kFormatVersion;
    return is_sound ? std::optional(header) : std::nullopt;
  }

  /// The kernel grants a lease only then. Breaking it would send a signal, so that is made one which is ignored.
  bool is_open_nowhere_else() const {
    return fcntl(descriptor_, F_SETSIG, SIGURG) == 0 && fcntl(descriptor_, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(descriptor_, F_SETLEASE, F_UNLCK) == 0;
  }

  /// A process that seems gone is asked all the same, but so that a reader does not take its death for this stop.
  void ask(const SwitchRequest& request, bool seems_gone) const {
    static_assert(SpoolHeader::kBell >> 24U == 0xFF);
    const char bell = seems_gone ? 2 : 1;
    if (pwrite(descriptor_, &request, sizeof request, offsetof(SpoolHeader, request)) != sizeof request ||
        pwrite(descriptor_, &bell, 1, offsetof(SpoolHeader, gate) + 3) != 1) {
      throw Error("cannot write {}: {}", path_.string(), describe_errno(errno));
    }
  }

 private:
  fs::path path_;
  int descriptor_;
};

SwitchRequest timed_from_now(const RemoteRequest& request) {
  const std::uint64_t now = unix_ns();
  if (!request.on) return {now, 0, now, 1};
  return {now, now, request.duration_ns == 0 ? 0 : now + request.duration_ns, 1};
}

void describe(const SpoolHeader& header, LiveProcess& process) {
  const SwitchRequest& latest = header.request.asked_ns > header.in_force.asked_ns ? header.request : header.in_force;
  const std::uint64_t now = unix_ns();
  const std::uint64_t until = latest.until_ns == 0 ? SwitchRequest::kNever : latest.until_ns;
  const std::uint64_t next = now < latest.from_ns ? latest.from_ns : until;
  if (next > now && next < SwitchRequest::kNever) process.changes_in_ns = next - now;
  if (now < latest.from_ns || now >= until) process.state = process.changes_in_ns ? State::kWaiting : State::kPaused;
  if ((header.gate & SpoolHeader::kFull) != 0) process.state = State::kFull;
  if (header.output_error != 0) process.state = State::kFailed;
  process.hears_at_once = (header.gate & SpoolHeader::kPolls) == 0;
}

/// A container's process has another host's name, and a pid that means nothing here.
bool seems_gone(const LiveProcess& process, const SpoolHeader& header, const SpoolFile& spool) {
  utsname names{};
  uname(&names);
  if (process.host == names.nodename) return access(fmt::format("/proc/{}", process.pid).c_str(), F_OK) != 0;
  return (header.gate & SpoolHeader::kPolls) == 0 && spool.is_open_nowhere_else();
}

}  // namespace

std::vector<LiveProcess> reach_processes(const fs::path& directory, std::optional<std::int64_t> pid,
                                         std::optional<RemoteRequest> request) {
  std::vector<LiveProcess> processes;
  std::set<fs::path> reached;
  // A process that starts meanwhile may have copied its parent's state from before. Its spool was there by then.
  constexpr int kMostRounds = 8;
  for (std::size_t round = 0, before = ~std::size_t{0}; round < kMostRounds && reached.size() != before; ++round) {
    before = reached.size();
    std::error_code error;
    for (fs::directory_iterator entry(directory, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const fs::path& path = entry->path();
      std::optional<LiveProcess> process = process_named(path.stem().native());
      if (path.extension() != schema::kSpoolSuffix || !process || pid.value_or(process->pid) != process->pid) continue;
      if (std::error_code gone; reached.contains(path) || !fs::is_regular_file(entry->symlink_status(gone))) continue;
      const SpoolFile spool(path, request.has_value());
      std::optional<SpoolHeader> header = spool.header();
      if (!header || header->losses_are_final != 0) continue;
      if (header->gate == 0)
        throw Error("{} is from a shim that cannot be started or stopped; record with a newer libtrace.so",
                    path.string());
      reached.insert(path);
      process->is_gone = seems_gone(*process, *header, spool);
      if (request) spool.ask(header->request = timed_from_now(*request), process->is_gone);
      describe(*header, *process);
      if (header->redundant == 0) processes.push_back(*process);
    }
    if (error) throw Error("cannot read {}: {}", directory.string(), error.message());
  }
  std::ranges::sort(processes, {}, [](const LiveProcess& process) { return std::tie(process.host, process.pid); });
  return processes;
}

}  // namespace layertrace::capture
