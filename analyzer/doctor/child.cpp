#include "analyzer/doctor/child.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "analyzer/doctor/interruption.h"
#include "analyzer/model/error.h"
#include "analyzer/table/units.h"

namespace layertrace::doctor {
namespace {

constexpr int kCannotExecute = 126;
constexpr std::chrono::seconds kPatienceAfterKill{1};  // one that is stuck in a driver may never end

/// A file in memory, not a pipe: no one has to read while the child runs, or wait for its last holder.
class Transcript {
 public:
  Transcript() = default;
  ~Transcript() { close(descriptor_); }
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  int descriptor() const { return descriptor_; }

  std::vector<std::string> lines() const {
    constexpr std::size_t kLongest = 1U << 20U;
    std::string bytes(kLongest, '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor_, bytes.data(), bytes.size(), 0), 0));
    std::vector<std::string> lines;
    std::istringstream text(bytes);
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    return lines;
  }

 private:
  int descriptor_ = memfd_create("layertrace-doctor", MFD_CLOEXEC);
};

[[noreturn]] void become(const std::vector<std::string>& command, const Variables& variables) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  for (const auto& [name, value] : variables) {
    if (value.empty()) {
      unsetenv(name.c_str());
    } else {
      setenv(name.c_str(), value.c_str(), 1);
    }
  }
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  execv(arguments[0], arguments.data());
  dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], describe_errno(errno).c_str());
  _exit(kCannotExecute);
}

std::optional<int> wait_for(pid_t child, std::chrono::nanoseconds patience) {
  const auto start = std::chrono::steady_clock::now();
  for (int status = 0; std::chrono::steady_clock::now() - start < patience;) {
    if (waitpid(child, &status, WNOHANG) == child) return status;
    if (DeferredInterruption::has_come()) {
      kill(child, SIGKILL);
      patience =
          std::min<std::chrono::nanoseconds>(patience, std::chrono::steady_clock::now() - start + kPatienceAfterKill);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return {};
}

}  // namespace

Ending run_child(const std::vector<std::string>& command, const Variables& variables,
                 std::chrono::nanoseconds patience) {
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // if it is ignored, there is no status to wait for
  const Transcript output;
  const Transcript errors;
  const pid_t child = output.descriptor() < 0 || errors.descriptor() < 0 ? -1 : fork();
  if (child < 0) return {fmt::format("could not be started ({})", describe_errno(errno))};
  if (child == 0) {
    dup2(output.descriptor(), STDOUT_FILENO);
    dup2(errors.descriptor(), STDERR_FILENO);
    become(command, variables);
  }

  const std::optional<int> status = wait_for(child, patience);
  Ending ending{.output = output.lines(), .errors = errors.lines()};
  if (!status) {
    kill(child, SIGKILL);
    wait_for(child, kPatienceAfterKill);
    ending.failure = "was still running after " + humanize(static_cast<double>(patience.count()), Unit::kNanos);
  } else if (WIFSIGNALED(*status)) {
    ending.signal = WTERMSIG(*status);
    ending.failure = fmt::format("died of signal {} ({})", WTERMSIG(*status), strsignal(WTERMSIG(*status)));
  } else if (WEXITSTATUS(*status) != 0) {
    ending.failure = fmt::format("ended with status {}", WEXITSTATUS(*status));
  }
  return ending;
}

}  // namespace layertrace::doctor
