#pragma once

// Threads that exist only because the program is traced: the shim's, and those that CUPTI and NVML start for it.
// They must not keep the process alive once `main` has called pthread_exit and the program's other threads have ended.

#include <pthread.h>

#include <cstdint>

namespace layertrace::runtime {

using ThreadWork = void* (*)(void*);
using CreateThread = int (*)(pthread_t*, const pthread_attr_t*, ThreadWork, void*);

/// While it lives, the threads that its own thread starts are the tool's. So are all that those start.
class StartingToolThreads {
 public:
  StartingToolThreads();
  ~StartingToolThreads();
  StartingToolThreads(const StartingToolThreads&) = delete;
  StartingToolThreads& operator=(const StartingToolThreads&) = delete;

 private:
  bool was_starting_;
};

/// For the hook on pthread_create.
int create_thread(CreateThread real, pthread_t* thread, const pthread_attr_t* attributes, ThreadWork work,
                  void* argument);

/// Starts a thread that takes no signals. Zero on failure.
pthread_t start_tool_thread(ThreadWork work, void* argument);

/// Zero if it is not known.
std::uint64_t thread_count();

/// For a tool's thread to ask now and then. It is true for just one, which must then call `exit_for_program`.
bool program_has_no_thread_left();

/// Does what libc does as a process's last thread ends.
[[noreturn]] void exit_for_program();

}  // namespace layertrace::runtime
