// Hooks for functions that may return twice, or on another stack, so that no frame of ours may surround them. Each is
// assembly that asks a function where to go, and jumps there with the caller's registers and return address intact.

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include "preload/hooks/file_call.h"
#include "preload/hooks/linux_aio.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/own_filter.h"

#if defined(__aarch64__)
#include "preload/hooks/aarch64.h"
#else
#include "preload/hooks/x86_64.h"
#endif

namespace layertrace::hooks {

NEXT_SYMBOL(vfork, "vfork");
NEXT_SYMBOL(clone, "clone");
NEXT_SYMBOL(syscall, "syscall");
NEXT_SYMBOL(prctl, "prctl");

static void before_filtering() {
  if (runtime::Recording recording(runtime::Recording::IfRefused::kIgnore); recording)
    recording.session().mapped_files.stop(recording);
  runtime::program_is_filtered = true;
}

// A null filter only asks whether the kernel has them.
extern "C" [[gnu::used]] void* layertrace_before_prctl(int option, long /*mode*/, const void* filter) {
  if (option == PR_SET_SECCOMP && filter != nullptr) before_filtering();
  return next_prctl.address();
}

extern "C" [[gnu::used]] void* layertrace_before_vfork() {
  before_sharing_descriptors();
  runtime::park_thread(false);
  return next_vfork.address();
}

extern "C" [[gnu::used]] void* layertrace_before_clone(void* /*function*/, void* /*stack*/, int flags) {
  before_sharing_descriptors();
  if ((flags & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM) runtime::park_thread((flags & CLONE_VFORK) == 0);
  return next_clone.address();
}

// libuv closes its descriptors this way.
extern "C" [[gnu::used]] void* layertrace_before_syscall(long number, int first, int second, const void* third) {
  const bool filters =
      (number == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER) || (number == SYS_prctl && first == PR_SET_SECCOMP);
  if (filters && third != nullptr) before_filtering();
  if (number == SYS_close) before_closing(first);
  if (sys::replaces_descriptor(number) && first != second) before_closing(second);
  if (runtime::Session* session = number == SYS_close_range ? runtime::current_session() : nullptr)
    session->descriptors.forget(first, second);
  void* wrapper = wrapper_of_aio_system_call(number);
  return wrapper != nullptr ? wrapper : next_syscall.address();
}

asm(R"(
  .pushsection .text
  jumping_hook vfork
  jumping_hook clone
  jumping_hook syscall
  jumping_hook prctl
  .popsection
)");

}  // namespace layertrace::hooks
