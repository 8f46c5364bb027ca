#include "preload/scan/scanner.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "preload/scan/allocator.h"
#include "preload/scan/marker.h"
#include "preload/sys/text.h"

namespace layertrace::scan {
namespace {

struct Scanner {
  [[noreturn]] void run();
  void scan();

  const ExitFrame* exit = nullptr;
  bool is_forked = false;
  int pid = sys::process_id();
  int exiting_tid = sys::thread_id();
  std::atomic<int> may_begin = 0;  // a futex
  std::atomic<int> is_alive = 1;   // another, which the kernel clears
  bool is_finished = false;

  StoppedThreads threads;
  AddressSpace space;
  Marker marker{space};
  List<schema::LostBlock> lost;
  sys::Text refusal;
  alignas(16) std::array<std::byte, 256U << 10U> stack;
};

constinit Scanner* scanner = nullptr;

[[noreturn]] void leave() {
  scanner->threads.resume();
  for (;;) sys::call(SYS_exit, 0);
}

/// The handlers are this process's own. Without them, Linux before 5.16 would kill all that share its memory.
void survive_faults() {
  constexpr unsigned long kHasRestorer = 0x04000000;
  struct Action {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)();
    std::uint64_t mask;
  };
  const Action action{[](int /*signal*/) { give_up("some of its memory could not be read"); }, kHasRestorer, leave};
  std::uint64_t faults = 0;
  for (const int signal : {SIGSEGV, SIGBUS}) {
    sys::call(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
    faults |= std::uint64_t{1} << (signal - 1);
  }
  sys::call(SYS_rt_sigprocmask, SIG_UNBLOCK, &faults, nullptr, sizeof faults);
}

void Scanner::run() {
  survive_faults();
  sys::call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (sys::call(SYS_getppid) != pid) give_up("its children are in another pid namespace");
  // Its descriptors are copies, and there may be no room for more.
  for (int descriptor = 0; descriptor < 3; ++descriptor) sys::call(SYS_close, descriptor);
  while (may_begin == 0) sys::call(SYS_futex, &may_begin, FUTEX_WAIT_PRIVATE, 0, nullptr);
  scan();
  is_finished = true;
  leave();
}

void Scanner::scan() {
  threads.stop(pid, exiting_tid);
  if (const Bypass bypass = find_bypass(); bypass.module != nullptr) {
    const std::string_view name = sys::base_name(bypass.module->l_name);
    refusal << (name.empty() ? "it" : name) << " calls the allocator's ";
    give_up(bypass.function, " past the shim, so not every block is known");
  }
  if (const char* reason = doubt()) give_up(reason);
  space.open();
  marker.list_blocks();
  marker.add_memory_roots(find_dead_memory(space, threads, *exit, is_forked));
  for (const StoppedThreads::Thread& thread : threads.all()) {
    marker.add_roots(thread.registers.words());
    marker.add_roots(threads.vector_registers(thread));
  }
  lost = marker.find_lost();
}

/// A child that raises no SIGCHLD, that the program's waits pass over, and that a debugger does not follow.
long start_process() {
  constexpr long kFlags = CLONE_VM | CLONE_UNTRACED | CLONE_CHILD_CLEARTID;
  return sys::clone_and_call(kFlags, scanner->stack.data() + scanner->stack.size(), &scanner->is_alive,
                             [] { scanner->run(); });
}

/// Returns false if it had to be killed. A page that one of the stopped threads must supply would never come.
bool await_process(long child) {
  constexpr timespec kSecond{1, 0};
  constexpr int kPatienceSeconds = 20;
  std::uint64_t work = 0;
  for (int idle = 0; scanner->is_alive != 0;) {
    if (idle == kPatienceSeconds) {
      sys::call(SYS_kill, child, SIGKILL);
      return false;
    }
    sys::call(SYS_futex, &scanner->is_alive, FUTEX_WAIT, 1, &kSecond);
    const std::uint64_t now = __atomic_load_n(&scanner->space.work_done(), __ATOMIC_RELAXED);
    idle = std::exchange(work, now) == now ? idle + 1 : 0;
  }
  sys::call(SYS_wait4, child, nullptr, __WCLONE, nullptr);
  return true;
}

}  // namespace

void give_up(std::string_view reason, std::string_view more) {
  scanner->refusal << reason << more;
  leave();
}

Outcome scan_from_outside(const ExitFrame& exit, bool is_forked) {
  scanner = sys::create_unscanned<Scanner>();
  if (scanner == nullptr) return {"there was no memory for it"};
  scanner->exit = &exit;
  scanner->is_forked = is_forked;
  const long child = start_process();
  if (child < 0) return {"the process that scans could not be started"};
  sys::call(SYS_prctl, PR_SET_PTRACER, child);  // Yama lets a child trace its parent only by leave
  scanner->may_begin = 1;
  sys::call(SYS_futex, &scanner->may_begin, FUTEX_WAKE_PRIVATE, 1);

  if (!await_process(child)) return {"it made no progress for 20 s, and was stopped"};
  if (!scanner->is_finished)
    return {scanner->refusal.empty() ? "the process that scans was killed" : scanner->refusal.view()};
  return {{}, scanner->lost, scanner->threads.all().size() + 1, scanner->space.bytes_read()};
}

}  // namespace layertrace::scan
