#include "analyzer/launch/witness.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "analyzer/model/installation.h"

namespace layertrace::launch {

Witness::Witness() {
  const std::filesystem::path program = parts_directory() / "signal-witness";
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = ends[0];
  pid_ = fork();
  if (pid_ == 0) {
    const std::array<char*, 1> no_variables{};  // such as a preload
    if (dup2(ends[1], STDIN_FILENO) == STDIN_FILENO)
      execle(program.c_str(), "signal-witness", nullptr, no_variables.data());
    _exit(1);
  }
  close(ends[1]);
}

Witness::~Witness() { dismiss(); }

bool Witness::also_got(const siginfo_t& signal) {
  constexpr int kPatienceMs = 2000;  // it may have been stopped
  pid_t sender = -1;
  pollfd answer{socket_, POLLIN, 0};
  const bool has_answered = send(socket_, &signal.si_signo, sizeof signal.si_signo, MSG_NOSIGNAL) > 0 &&
                            poll(&answer, 1, kPatienceMs) == 1 &&
                            read(socket_, &sender, sizeof sender) == sizeof sender;
  if (!has_answered) dismiss();
  return has_answered && sender == signal.si_pid;
}

void Witness::dismiss() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  if (const pid_t pid = std::exchange(pid_, -1); pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
}

}  // namespace layertrace::launch
