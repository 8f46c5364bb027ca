#include "analyzer/launch/relay.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <vector>

#include "analyzer/launch/witness.h"

namespace layertrace::launch {
namespace {

/// Such a signal has reached the whole group already.
bool is_from_terminal(const siginfo_t& signal) {
  constexpr std::array kFromTerminal{SIGINT, SIGQUIT, SIGHUP, SIGWINCH, SIGCONT};
  return signal.si_code > 0 && std::ranges::count(kFromTerminal, signal.si_signo) != 0;
}

/// The next signal and those that follow within a moment. `timeout` signals its child and then the group, and a
/// service manager one process after another.
std::vector<siginfo_t> next_burst(const sigset_t& signals) {
  using namespace std::chrono;
  siginfo_t signal{};
  if (sigwaitinfo(&signals, &signal) < 0 || signal.si_signo == SIGCHLD) return {};
  std::vector<siginfo_t> burst{signal};
  const auto end = steady_clock::now() + 20ms;
  for (nanoseconds left = 20ms; left > 0ns; left = end - steady_clock::now()) {
    const timespec patience{0, left.count()};
    if (sigtimedwait(&signals, &signal, &patience) > 0 && signal.si_signo != SIGCHLD) burst.push_back(signal);
  }
  return burst;
}

}  // namespace

sigset_t signals_to_pass_on() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, signal);
  return signals;
}

int relay_signals_until_end(pid_t child) {
  const sigset_t signals = signals_to_pass_on();
  Witness witness;  // only now: a signal from before the child was there must be passed on
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    std::set<std::pair<int, pid_t>> to_group;  // of the ordinary signals, whose copies merge
    for (const siginfo_t& signal : next_burst(signals)) {
      const std::pair key(signal.si_signo, signal.si_pid);
      const bool was_to_group = to_group.contains(key) || witness.also_got(signal);
      if (was_to_group && signal.si_signo < SIGRTMIN) to_group.insert(key);
      // A server takes a second SIGTERM as an order to stop at once.
      const bool has_arrived = was_to_group && getpgid(child) == getpgrp();
      if (!has_arrived && !is_from_terminal(signal) && signal.si_pid != child) kill(child, signal.si_signo);
    }
  }
  return status;
}

}  // namespace layertrace::launch
