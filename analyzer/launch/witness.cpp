#include "analyzer/launch/witness.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "analyzer/launch/witness/question.h"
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
  if (pid_ < 0) return false;
  kill(pid_, SIGCONT);  // it may have been stopped with the group, and this process alone continued
  constexpr int kPatienceMs = 5000;
  const WitnessQuestion question{signal.si_signo, signal.si_pid};
  char answer = 0;
  pollfd ready{socket_, POLLIN, 0};
  const bool has_answered = send(socket_, &question, sizeof question, MSG_NOSIGNAL) > 0 &&
                            poll(&ready, 1, kPatienceMs) == 1 && read(socket_, &answer, 1) == 1;
  if (!has_answered) dismiss();
  return answer != 0;
}

void Witness::dismiss() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  if (const pid_t pid = std::exchange(pid_, -1); pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
}

}  // namespace layertrace::launch
