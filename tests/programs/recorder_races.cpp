// Works the recorder's core from many threads, for ThreadSanitizer. It cannot be preloaded with the shim, since both
// would hook malloc.
//
//   recorder_races DIRECTORY plain|switched|ring|cap|racy
//
// It prints how many calls it made. `racy` gives two threads one lane, which is a race that must be reported.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "preload/record/dictionary.h"
#include "preload/sys/memory.h"
#include "preload/sys/warning.h"

namespace layertrace::record {
namespace {

constexpr int kLanes = 6;
constexpr int kWritersInTurn = 4;
constexpr int kPairs = 12'000;

struct Core {
  Recorder recorder;
  Dictionary dictionary{recorder};
  std::array<Lane, kLanes> lanes;
  std::atomic<bool> is_done = false;
  std::atomic<std::uint64_t> calls = 0;
};

Core* core = nullptr;

void on_alarm(const sys::SignalsBlocked& blocked, Lane& lane, schema::Ticks now) {
  core->recorder.append(lane, now, schema::Stall{});
  core->recorder.set_alarm(blocked, on_alarm, 1'000'000);
}

void write_calls(Lane& lane, schema::Word address) {
  {
    Dictionary::Writer writer(core->dictionary);
    core->recorder.start_lane(writer.signals_blocked(), lane);
  }
  for (std::uint64_t pair = 0; pair < kPairs; ++pair) {
    const schema::Word size = sys::mix(address, pair) >> 32U;
    core->recorder.append(lane, sys::Clock::now(), schema::HeapAllocate{address, size});
    core->recorder.append(lane, sys::Clock::now(), schema::HeapFree{address});
    if (pair % 16 == 0) core->dictionary.intern(std::to_string(size % 3000));
  }
  core->calls += std::uint64_t{2} * kPairs;
}

/// As `layertrace start` and `stop` do.
void ring_the_bell(bool on) {
  const std::uint64_t now = sys::Clock::unix_ns();
  const schema::SwitchRequest request{now, on ? now : 0, on ? 0 : now, 1};
  const int spool = open(core->recorder.spool().file().path().c_str(), O_WRONLY);
  pwrite(spool, &request, sizeof request, offsetof(schema::SpoolHeader, request));
  pwrite(spool, "\1", 1, offsetof(schema::SpoolHeader, gate) + 3);
  close(spool);
}

void disturb(bool switches) {
  for (int round = 0; !core->is_done; ++round) {
    usleep(2000);
    core->recorder.flush();
    if (round % 8 < 2) core->recorder.write_through(round % 8 == 0);
    if (switches) ring_the_bell(round % 4 != 0);
  }
}

int run(const char* directory, std::string_view mode) {
  sys::Clock::choose();
  sys::remember_standard_error();
  core = sys::create<Core>();
  Settings settings{{0, mode == "cap" ? 1'000'000U : 0U, mode == "ring" ? 1'000'000U : 0U}, 0, true};
  if (core->recorder.open(sys::SignalsBlocked(), {directory, "host", getpid(), nullptr}, settings) != 0) return 1;
  Dictionary::Writer(core->dictionary).define(schema::Process{.pid = 1, .subjects = schema::kHeap});
  Dictionary::Writer(core->dictionary).define(settings.choices);
  core->recorder.set_alarm(sys::SignalsBlocked(), on_alarm, 0);

  std::thread disturber(disturb, mode == "switched");
  std::vector<std::jthread> threads;
  threads.reserve(kLanes);
  for (int index = 0; index < kLanes; ++index) {
    // A lane goes to a new thread when its last has ended.
    threads.emplace_back([index, &lane = core->lanes[mode == "racy" ? 0 : index]] {
      for (int turn = 0; turn < kWritersInTurn; ++turn)
        std::thread(write_calls, std::ref(lane), 64 * (index + 1)).join();
    });
  }
  threads.clear();
  core->is_done = true;
  disturber.join();

  core->recorder.flush();
  Dictionary::Writer(core->dictionary).define(schema::Exit{});
  core->recorder.flush();
  core->recorder.account_for_failure();
  std::printf("%lu\n", core->calls.load());
  return 0;
}

}  // namespace
}  // namespace layertrace::record

int main(int count, char** arguments) { return count == 3 ? layertrace::record::run(arguments[1], arguments[2]) : 2; }
