#include "analyzer/doctor/interruption.h"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace layertrace::doctor {
namespace {

std::atomic<int> noted_signal = 0;

}  // namespace

DeferredInterruption::DeferredInterruption() {
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;  // as under nohup
    action.sa_handler = [](int received) { noted_signal = received; };
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
    caught_.push_back(number);
  }
}

DeferredInterruption::~DeferredInterruption() {
  for (const int number : caught_) static_cast<void>(std::signal(number, SIG_DFL));
  if (!has_come()) return;
  static_cast<void>(std::raise(noted_signal));
  std::_Exit(128 + noted_signal);  // a container's first process survives that
}

bool DeferredInterruption::has_come() { return noted_signal != 0; }

}  // namespace layertrace::doctor
