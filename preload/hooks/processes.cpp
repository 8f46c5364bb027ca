// fork, exec, spawn and exit.

#include <alloca.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "preload/runtime/ending.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"

namespace layertrace::hooks {
namespace {

using Arguments = char* const*;

/// The kernel has not yet seen the path, so it may be a bad pointer.
std::string_view checked(const char* path) {
  return sys::is_readable(reinterpret_cast<std::uintptr_t>(path) & ~std::uintptr_t{7}) ? path : "";
}

template <class Real>
int execute(const char* path, Real real) {
  runtime::before_exec(checked(path));
  const int result = real();
  runtime::after_failed_exec(errno);
  return result;
}

/// Gathers the arguments of an execl form on the stack, and leaves `rest` after their null.
template <class Run>
int with_arguments(const char* first, va_list rest, Run run) {
  std::size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (const char* argument = first; argument != nullptr; argument = va_arg(counting, const char*)) ++count;
  va_end(counting);

  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) arguments[index] = va_arg(rest, char*);
  return run(arguments);
}

void record_child(pid_t pid, std::string_view path) {
  if (runtime::Session* session = runtime::current_session()) {
    record::Dictionary::Writer writer(session->dictionary);
    writer.define(schema::Spawn{static_cast<schema::Word>(pid), writer.intern(path)});
  }
}

template <class Real>
int spawn(pid_t* result, const char* path, Real real) {
  pid_t own_result = 0;
  pid_t* pid = result != nullptr ? result : &own_result;
  const int error = real(pid);
  if (error == 0) record_child(*pid, path);
  return error;
}

}  // namespace

// The child needs no hook: it finds the fork page wiped, and starts a stream of its own.
HOOK(pid_t, fork, ()) {
  const pid_t child = REAL(fork)();
  if (child > 0) record_child(child, {});
  return child;
}

#define EXEC(name, parameters, arguments)                       \
  HOOK(int, name, parameters) {                                 \
    return execute(path, [&] { return REAL(name) arguments; }); \
  }

EXEC(execv, (const char* path, Arguments arguments), (path, arguments))
EXEC(execvp, (const char* path, Arguments arguments), (path, arguments))
EXEC(execve, (const char* path, Arguments arguments, Arguments variables), (path, arguments, variables))
EXEC(execvpe, (const char* path, Arguments arguments, Arguments variables), (path, arguments, variables))
EXEC(execveat, (int at, const char* path, Arguments arguments, Arguments variables, int flags),
     (at, path, arguments, variables, flags))

HOOK(int, fexecve, (int descriptor, Arguments arguments, Arguments variables)) {
  return execute(nullptr, [&] { return REAL(fexecve)(descriptor, arguments, variables); });
}

#define EXEC_LIST(name, call)                                                                  \
  HOOK(int, name, (const char* path, const char* first, ...)) {                                \
    va_list rest;                                                                              \
    va_start(rest, first);                                                                     \
    const int result = with_arguments(first, rest, [&](Arguments arguments) { return call; }); \
    va_end(rest);                                                                              \
    return result;                                                                             \
  }

EXEC_LIST(execl, hook_execv(path, arguments))
EXEC_LIST(execlp, hook_execvp(path, arguments))
EXEC_LIST(execle, hook_execve(path, arguments, va_arg(rest, Arguments)))

#define SPAWN(name)                                                                                                   \
  VERSIONED_HOOK(int, name, "GLIBC_2.15",                                                                             \
                 (pid_t * result, const char* path, const void* actions, const void* attributes, Arguments arguments, \
                  Arguments variables)) {                                                                             \
    return spawn(result, path,                                                                                        \
                 [&](pid_t* pid) { return REAL(name)(pid, path, actions, attributes, arguments, variables); });       \
  }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

#define EXIT(name)                       \
  HOOK(void, name, (int status)) {       \
    runtime::end_at_exit(status & 0xFF); \
    REAL(name)(status);                  \
  }

EXIT(_exit)
EXIT(_Exit)

// A vfork child returns through its parent's stack, so no frame of ours may surround the call. These hooks are
// assembly that asks a function where to go, and jumps there with the caller's registers and return address intact.
NEXT_SYMBOL(vfork, "vfork");
NEXT_SYMBOL(clone, "clone");

extern "C" [[gnu::used]] void* layertrace_before_vfork() {
  runtime::park_thread(false);
  return next_vfork.address();
}

extern "C" [[gnu::used]] void* layertrace_before_clone(void* /*function*/, void* /*stack*/, int flags) {
  if ((flags & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM) runtime::park_thread((flags & CLONE_VFORK) == 0);
  return next_clone.address();
}

asm(R"(
  .macro jumping_hook name
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  .irp saved, rax, rdi, rsi, rdx, rcx, r8, r9
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  call layertrace_before_\name
  mov %rax, %r11
  .irp saved, r9, r8, rcx, rdx, rsi, rdi, rax
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size \name, . - \name
  .endm

  .pushsection .text
  jumping_hook vfork
  jumping_hook clone
  .popsection
)");

}  // namespace layertrace::hooks
