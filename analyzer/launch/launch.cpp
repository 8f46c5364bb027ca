#include "analyzer/launch/launch.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "analyzer/launch/obstacles.h"
#include "analyzer/launch/relay.h"
#include "analyzer/model/environment.h"
#include "analyzer/model/error.h"
#include "analyzer/model/installation.h"

namespace layertrace::launch {
namespace {

namespace fs = std::filesystem;

// As shells have them.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

fs::path capture_path(const std::string& program, const fs::path& output, pid_t pid) {
  return output.empty() ? fs::path(fmt::format("layertrace-{}-{}", fs::path(program).filename().string(), pid))
                        : output;
}

/// The kernel says the same of a program that is missing and of one whose interpreter or loader is.
std::string describe_absence(const std::string& name) {
  const std::string absent = describe_errno(ENOENT);
  const fs::path file = find_program(name);
  if (access(file.c_str(), F_OK) != 0)
    return access(name.c_str(), X_OK) == 0 ? fmt::format("{}; did you mean ./{}?", absent, name) : absent;
  const std::vector<std::string> interpreter = interpreter_of(file);
  if (interpreter.empty()) return "the loader that it names is missing";
  const bool is_there = access(interpreter.front().c_str(), F_OK) == 0;
  return "it " + missing_interpreter(interpreter.front(), is_there ? "that cannot start either" : absent).reason;
}

/// Returns only if the command cannot be run, with the status for that.
int become(const std::vector<std::string>& command, const fs::path& shim, const fs::path& capture) {
  setenv("LAYERTRACE_OUTPUT", capture.c_str(), 1);
  unsetenv("LAYERTRACE_DISABLE");
  for (const auto& [name, value] : variables_to_preload(shim)) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  fmt::print(stderr, "layertrace: cannot run {}: {}\n", command[0],
             error == ENOENT ? describe_absence(command[0]) : describe_errno(error));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace

fs::path find_shim() {
  std::error_code error;
  fs::path shim = parts_directory() / "libtrace.so";
  if (!fs::exists(shim, error)) throw Error("cannot record without {}; tools/build makes it", shim.string());
  return shim;
}

std::map<std::string, std::string> variables_to_preload(const fs::path& shim) {
  // The loader splits LD_PRELOAD at spaces too, but not its search path.
  std::map<std::string, std::string> variables{{"LD_PRELOAD", shim}};
  if (shim.native().find(' ') != std::string::npos)
    variables = {{"LD_PRELOAD", shim.filename()}, {"LD_LIBRARY_PATH", shim.parent_path()}};
  for (auto& [name, value] : variables) {
    if (const std::string rest = variable(name.c_str()); !rest.empty()) value += ":" + rest;
  }
  return variables;
}

Outcome run_traced(const std::vector<std::string>& command, const fs::path& shim, const fs::path& output) {
  const std::string obstacle = obstacle_to_loading(command.front());
  if (!obstacle.empty()) {
    fmt::print(stderr, "layertrace: {}, so it cannot load the shim. It runs, and its calls are not recorded.\n",
               obstacle);
  }
  const sigset_t signals = signals_to_pass_on();
  sigset_t original_mask;
  sigprocmask(SIG_BLOCK, &signals, &original_mask);
  const auto original_action = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status to wait for

  std::array<int, 2> failure{};  // an exec closes it unwritten
  const pid_t child = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Error("cannot start {}: {}", command.front(), describe_errno(errno));
  if (child == 0) {
    static_cast<void>(std::signal(SIGCHLD, original_action));
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    const int status = become(command, shim, capture_path(command.front(), output, getpid()));
    _exit(write(failure[1], "!", 1) == 1 ? status : kCannotExecute);
  }
  close(failure[1]);
  char mark = 0;
  const bool started = read(failure[0], &mark, 1) != 1;
  close(failure[0]);
  Outcome outcome{capture_path(command.front(), output, child), started, relay_signals_until_end(child)};
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  std::error_code error;
  if ((!obstacle.empty() && !fs::exists(outcome.capture, error)) || leads_through_planted_link(outcome.capture))
    outcome.started = false;
  return outcome;
}

void end_like(int wait_status) {
  static_cast<void>(std::fflush(nullptr));
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core{};  // ours would overwrite the program's
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t just_this;
  sigemptyset(&just_this);
  sigaddset(&just_this, signal);
  static_cast<void>(std::signal(signal, SIG_DFL));
  sigprocmask(SIG_UNBLOCK, &just_this, nullptr);
  static_cast<void>(std::raise(signal));
  _exit(128 + signal);
}

}  // namespace layertrace::launch
