// The other end of launch/witness.h. It starts with the signals blocked, and is asked on its standard input.

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "question.h"

typedef struct {
  pid_t sender;
  int count;
  double time;
} Sighting;

static Sighting sightings[NSIG];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/// One that nobody asked about was not the group's, and must not stand for a later one.
static int recent_count(const Sighting* sighting, pid_t sender) {
  return sighting->sender == sender && now() - sighting->time < 1 ? sighting->count : 0;
}

static void take_signals(int source) {
  for (struct signalfd_siginfo got; read(source, &got, sizeof got) == sizeof got;) {
    Sighting* sighting = &sightings[got.ssi_signo];
    const pid_t sender = (pid_t)got.ssi_pid;
    *sighting = (Sighting){sender, recent_count(sighting, sender) + 1, now()};
  }
}

int main(void) {
  sigset_t all;
  sigfillset(&all);
  struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0}};
  while (poll(sources, 2, -1) > 0) {
    take_signals(sources[1].fd);
    if (sources[0].revents == 0) continue;
    struct WitnessQuestion question;
    if (read(STDIN_FILENO, &question, sizeof question) != sizeof question) break;
    Sighting* sighting = &sightings[question.signal % NSIG];
    const char answer = (char)(recent_count(sighting, question.sender) > 0);
    // Only real-time signals are queued, so only they are asked about once each.
    if (answer != 0) sighting->count = question.signal < SIGRTMIN ? 0 : sighting->count - 1;
    if (write(STDIN_FILENO, &answer, 1) != 1) break;
  }
  return 0;
}
