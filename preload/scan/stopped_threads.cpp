#include "preload/scan/stopped_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>

#include "preload/runtime/hook.h"
#include "preload/stack/loaded_elf.h"
#include "preload/sys/clock.h"
#include "preload/sys/kernel_text.h"

namespace layertrace::scan {
namespace {

constexpr std::uint64_t kPatienceNs = 5'000'000'000;

}  // namespace

bool StoppedThreads::Thread::is_in_libc_call() const {
  return registers.is_in_system_call() && stack::find_module(registers.cursor().address).map == runtime::c_library();
}

void StoppedThreads::stop(int pid, int exiting_tid) {
  pid_ = pid;
  exiting_tid_ = exiting_tid;
  // A thread may start another until it stops, and a listing may skip one while others are ending.
  constexpr int kMostRounds = 10'000;
  for (int round = 0, quiet_rounds = 0; quiet_rounds < 2; ++round) {
    if (round == kMostRounds) give_up("its threads kept starting others");
    quiet_rounds = stop_new_threads() ? 0 : quiet_rounds + 1;
  }
}

bool StoppedThreads::stop_new_threads() {
  sys::Text path;
  path << "/proc/" << pid_ << "/task";
  const long directory = sys::call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY);
  bool has_exiting = false;
  bool has_new = false;
  for (long size = 0; (size = sys::call(SYS_getdents64, directory, buffer_.data(), sizeof buffer_)) > 0;) {
    for (long at = 0; at < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(&buffer_[at / sizeof buffer_[0]]);
      at += entry.d_reclen;
      const int tid = static_cast<int>(sys::leading_number(entry.d_name).value_or(0));
      has_exiting |= tid == exiting_tid_;
      if (tid != 0 && tid != exiting_tid_ && std::ranges::find(threads_, tid, &Thread::tid) == threads_.end())
        has_new |= stop_thread(tid);
    }
  }
  sys::call(SYS_close, directory);
  if (!has_exiting) give_up("/proc does not list its threads");
  return has_new;
}

/// Returns whether the thread was still there, or has only just gone. One at a time, so that giving up leaves none
/// that was interrupted and not yet seen to.
bool StoppedThreads::stop_thread(int tid) {
  const long result = sys::call(SYS_ptrace, PTRACE_SEIZE, tid, nullptr, nullptr);
  if (result == 0) {
    Thread& thread = threads_.add({tid});
    thread.registers.prepare(pid_, tid);
    sys::call(SYS_ptrace, PTRACE_INTERRUPT, tid, nullptr, nullptr);
    if (!await(thread)) threads_.take_last();
  } else if (!has_ended(tid)) {
    give_up(
        "ptrace was refused, so the registers of its other threads could not be read. Run it outside a debugger, with "
        "kernel.yama.ptrace_scope at most 1, or with CAP_SYS_PTRACE");
  }
  // The first thread stays listed after its end.
  return result == 0 || tid != pid_;
}

/// False if it ended instead.
bool StoppedThreads::await(Thread& thread) const {
  constexpr timespec kPause{0, 50'000};
  for (const std::uint64_t deadline = sys::Clock::read().monotonic_ns + kPatienceNs;;) {
    int status = 0;
    const long result = sys::call(SYS_wait4, thread.tid, &status, __WALL | WNOHANG, nullptr);
    if (result > 0 && WIFSTOPPED(status)) {
      thread.signal = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
      if (!thread.registers.read(thread.tid)) give_up("the registers of a thread could not be read");
      thread.registers.restart_interrupted_call(thread.tid, thread.signal);
      return true;
    }
    if (result != 0 || (thread.tid == pid_ && has_ended(thread.tid))) return false;
    if (sys::Clock::read().monotonic_ns > deadline)
      give_up("one of its threads did not stop within 5 s, as when it waits for a disk or in vfork");
    sys::call(SYS_nanosleep, &kPause, nullptr);
  }
}

bool StoppedThreads::has_ended(int tid) const {
  if (sys::call(SYS_tgkill, pid_, tid, 0) == -ESRCH) return true;
  sys::Text path;
  sys::Text status;
  status.read_file((path << "/proc/" << pid_ << "/task/" << tid << "/stat").c_str());
  const std::string_view state = sys::from(status.view(), status.view().rfind(')'));
  return state.starts_with(") Z") || state.starts_with(") X") || sys::call(SYS_tgkill, pid_, tid, 0) == -ESRCH;
}

void StoppedThreads::resume() const {
  for (const Thread& thread : threads_) sys::call(SYS_ptrace, PTRACE_DETACH, thread.tid, nullptr, thread.signal);
}

std::span<const std::uintptr_t> StoppedThreads::vector_registers(const Thread& thread) {
  if (const auto words = Registers::read_vectors(thread.tid, thread.is_in_libc_call(), buffer_)) return *words;
  give_up("the registers of a thread could not be read");
}

}  // namespace layertrace::scan
