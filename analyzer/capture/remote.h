#pragma once

// Starts and stops the recording of running processes, through their spools. Each function throws Error for what the
// user can mend.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace layertrace::capture {

/// A process that has not ended in good order, so it is running or was killed.
struct LiveProcess {
  enum class State { kRecording, kWaiting, kPaused, kFull, kFailed };

  std::string host;
  std::int64_t pid = 0;
  State state = State::kRecording;
  std::optional<std::int64_t> changes_in_ns;  // when it will start or stop by itself
  bool hears_at_once = true;                  // if not, within a quarter of a second
  bool is_gone = false;                       // as far as this machine can tell
};

struct RemoteRequest {
  bool on;
  std::uint64_t duration_ns = 0;  // zero for each process's own
};

/// Writes the request, if there is one, to each process's spool or to that of `pid`. Returns how they then stand.
std::vector<LiveProcess> reach_processes(const std::filesystem::path& directory, std::optional<std::int64_t> pid,
                                         std::optional<RemoteRequest> request);

}  // namespace layertrace::capture
