#include "preload/runtime/tool_threads.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "preload/runtime/thread_flags.h"
#include "preload/sys/syscall.h"

namespace layertrace::runtime {
namespace {

constexpr int kFree = 0;
constexpr int kStarting = -1;

struct ToolThread {
  std::atomic<int> tid;
  ThreadWork work;
  void* argument;
};

// A forked child inherits these, and finds that the threads are not its own.
constinit std::array<ToolThread, 32> tool_threads{};
constinit std::atomic<int> exiting_pid = 0;
constinit sigset_t programs_mask{};

void* run(void* place) {
  auto& thread = *static_cast<ToolThread*>(place);
  thread_flags.starts_tool_threads = true;
  thread.tid = sys::thread_id();
  void* result = thread.work(thread.argument);
  thread.tid = kFree;
  return result;
}

bool has_first_thread_ended() {
  char letter = 0;
  return sys::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &letter, 1) == -ENOENT;
}

}  // namespace

StartingToolThreads::StartingToolThreads() : was_starting_(std::exchange(thread_flags.starts_tool_threads, true)) {}
StartingToolThreads::~StartingToolThreads() { thread_flags.starts_tool_threads = was_starting_; }

int create_thread(CreateThread real, pthread_t* thread, const pthread_attr_t* attributes, ThreadWork work,
                  void* argument) {
  if (!thread_flags.starts_tool_threads) return real(thread, attributes, work, argument);
  for (ToolThread& place : tool_threads) {
    if (int expected = kFree; !place.tid.compare_exchange_strong(expected, kStarting)) continue;
    place.work = work;
    place.argument = argument;
    const int error = real(thread, attributes, run, &place);
    if (error != 0) place.tid = kFree;
    return error;
  }
  return real(thread, attributes, work, argument);
}

pthread_t start_tool_thread(ThreadWork work, void* argument) {
  const StartingToolThreads starting;
  // Through libc, which keeps its own signals open: setuid waits for every thread to answer one.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  programs_mask = previous;
  pthread_t thread = 0;
  const int error = pthread_create(&thread, nullptr, work, argument);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error == 0 ? thread : 0;
}

// It opens no descriptor, which could be the one that the program expects to get.
std::uint64_t thread_count() {
  struct stat status {};
  return sys::status_of("/proc/self/task", status) ? status.st_nlink - 2 : 0;
}

bool program_has_no_thread_left() {
  // A thread that is known before the count, and alive after it, is in it.
  std::array<int, tool_threads.size()> tids{};
  std::ranges::transform(tool_threads, tids.begin(), [](const ToolThread& thread) { return thread.tid.load(); });
  const std::uint64_t count = has_first_thread_ended() ? thread_count() : 0;
  const int pid = sys::process_id();
  std::uint64_t alive = 0;
  for (std::size_t index = 0; index < tids.size(); ++index) {
    if (tids[index] <= 0) continue;
    if (sys::call(SYS_tgkill, pid, tids[index], 0) == 0) {
      ++alive;
    } else {
      tool_threads[index].tid.compare_exchange_strong(tids[index], kFree);  // before the id is given to another
    }
  }
  // The kernel goes on counting the first thread.
  return count == alive + 1 && exiting_pid.exchange(pid) != pid;
}

void exit_for_program() {
  thread_flags.starts_tool_threads = false;
  pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
  std::exit(0);
}

}  // namespace layertrace::runtime
