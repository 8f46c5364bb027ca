// fork, exec, spawn and exit.

#include <alloca.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "preload/cpu/sampling.h"
#include "preload/hooks/file_call.h"
#include "preload/hooks/stream_account.h"
#include "preload/runtime/ending.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"

namespace layertrace::hooks {
namespace {

using Arguments = char* const*;

template <class Real>
int execute(const char* path, Real real) {
  runtime::before_exec(sys::readable_text(path));
  const int result = real();
  runtime::after_failed_exec(errno);
  return result;
}

/// Gathers the arguments of an execl form on the stack, and leaves `rest` after their null.
template <class Run>
int with_arguments(const char* first, va_list& rest, Run run) {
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
  if (runtime::Session* session = runtime::current_session()) session->define_child(pid, path);
}

/// The child needs no help to start a stream of its own: it finds the fork page wiped.
template <class Real>
pid_t fork_with(Real real) {
  before_sharing_descriptors();
  runtime::Session* session = runtime::fork_page.session;
  const runtime::ThreadFlags& flags = runtime::thread_flags;
  runtime::Thread* own = flags.session != session ? nullptr : flags.thread != nullptr ? flags.thread : flags.parked;
  runtime::thread_flags.fork_began = sys::Clock::now();
  const pid_t child = real();
  if (child != 0) runtime::thread_flags.fork_began = 0;
  if (child > 0) record_child(child, {});
  // If a signal handler forked, the child may return into a hook that has already found its parent's spool. No flag
  // covers every such moment, so it is always assumed.
  if (child == 0 && session != nullptr) session->recorder.disown(own != nullptr ? &own->lane : nullptr);
  return child;
}

template <class Real>
int spawn(pid_t* result, const char* path, Real real) {
  pid_t own_result = 0;
  pid_t* pid = result != nullptr ? result : &own_result;
  before_sharing_descriptors();
  const int error = real(pid);
  if (error == 0) record_child(*pid, path);
  return error;
}

}  // namespace

HOOK(pid_t, fork, ()) {
  const pid_t child = fork_with(REAL(fork));
  // Not if a signal handler forked in the middle of a recorded call.
  if (child == 0 && runtime::thread_flags.recording_at == 0 && !runtime::InsideAllocator::active())
    cpu::start_sampling();
  return child;
}

HOOK(pid_t, _Fork, ()) { return fork_with(REAL(_Fork)); }

HOOK(pid_t, forkpty, (int* master, char* name, const void* settings, const void* size)) {
  return fork_with([&] { return REAL(forkpty)(master, name, settings, size); });
}

HOOK(int, system, (const char* command)) {
  before_sharing_descriptors();
  return REAL(system)(command);
}

HOOK(FILE*, popen, (const char* command, const char* mode)) {
  before_sharing_descriptors();
  FILE* stream = REAL(popen)(command, mode);
  forget_descriptor(descriptor_of(stream));
  return stream;
}

// The parent leaves by an _exit inside libc, which no hook sees.
HOOK(int, daemon, (int keep_directory, int keep_streams)) {
  // Before the last look at its mappings, which the child inherits.
  const schema::Ticks began = runtime::entry_time();
  const int parent = sys::process_id();
  runtime::end_at_exit(0);
  runtime::thread_flags.fork_began = began;
  const int result = REAL(daemon)(keep_directory, keep_streams);
  if (sys::process_id() == parent) runtime::thread_flags.fork_began = 0;
  cpu::start_sampling();
  return result;
}

// After one of these a forked child may be unable to create its stream, so it does that first.
#define CONFINING(name, parameters, arguments) \
  HOOK(int, name, parameters) {                \
    runtime::current_session();                \
    return REAL(name) arguments;               \
  }

CONFINING(chroot, (const char* path), (path))
CONFINING(setuid, (uid_t user), (user))
CONFINING(seteuid, (uid_t user), (user))
CONFINING(setreuid, (uid_t real, uid_t effective), (real, effective))
CONFINING(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))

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
  VERSIONED_HOOK(int, name, sys::kSpawnVersion,                                                                       \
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

}  // namespace layertrace::hooks
