#pragma once

#include <cstdint>

namespace layertrace::runtime {

struct Session;
struct Thread;

/// All of the shim's thread-local state. It is carved from every thread's stack, so it stays a few words.
///
/// The two guards hold a stack address rather than a flag: a nested call lies below it, so a guard that a longjmp
/// left behind is recognised and does not silence the thread for good.
struct ThreadFlags {
  Session* session;  // the one that `thread` belongs to
  Thread* thread;    // null until the first call, and while a vfork child may be running
  Thread* parked;    // where `thread` waits meanwhile
  std::uintptr_t recording_at;
  std::uintptr_t allocating_at;
  std::uintptr_t call_at;  // of the call that the spool shows in progress
  void* last_local_symbol;
  std::uint64_t fork_began;  // in ticks, from a fork until the child's first sample
  bool attaching;
  bool resolving;
  bool starts_tool_threads;
  int parked_calls_left;
};

extern constinit thread_local ThreadFlags thread_flags;

}  // namespace layertrace::runtime
