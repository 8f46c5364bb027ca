#pragma once

#include <atomic>

#include "preload/runtime/descriptor_table.h"
#include "preload/runtime/mapped_files.h"
#include "preload/runtime/sampler.h"
#include "preload/runtime/thread_flags.h"
#include "preload/runtime/thread_list.h"

namespace layertrace::runtime {

/// Everything that belongs to one stream. A forked child abandons its parent's and starts another.
struct Session {
  /// `path` is empty for a fork.
  void define_child(int child, std::string_view path);

  /// Every file whose descriptor the shim may hold.
  using OwnFiles = std::array<sys::PrivateFile*, 3 + SystemReader::kFileCount>;
  OwnFiles own_files();

  record::Recorder recorder;
  record::Dictionary dictionary{recorder};
  stack::StackTable stacks{dictionary};
  DescriptorTable descriptors{dictionary};
  MappedFiles mapped_files;
  std::atomic<void*> rings = nullptr;  // liburing's hooks' own
  ThreadList threads{recorder, dictionary};
  Sampler sampler{*this};
  int pid = 0;
  std::atomic<bool> has_ended = false;   // its last record is being written, unless an exec fails
  std::atomic<bool> has_scopes = false;  // an engine has begun to describe its model
};

/// The kernel zeroes this page in every child that gets a copy of our memory, even one made by a raw clone.
struct alignas(sys::kLargestPage) ForkPage {
  std::atomic<Session*> session = nullptr;
  sys::Mutex start_mutex;
  sys::Mutex tables_mutex;             // for tables that outlive a fork; no other lock is taken under it
  std::atomic<int> blocks_moving = 0;  // calls of realloc under way, if there is to be a leak scan
  std::atomic<int> moves_held = 0;     // a futex
};
extern constinit ForkPage fork_page;

/// Starts the session if there is none. Null if this process is not recorded.
Session* ensure_session();

/// For a kernel that cannot wipe the page.
void wipe_after_fork();

/// Whether this process has given up on recording.
bool recording_is_off();

/// The capture's absolute path, once a session has started.
std::string_view capture_directory();

/// Records a limit of this process's capture, here and in the children that it forks. `text` must last.
void add_notice(schema::NoticeCode code, std::string_view text);

}  // namespace layertrace::runtime
