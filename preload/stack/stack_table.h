#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

#include "preload/record/dictionary.h"
#include "preload/stack/cursor.h"
#include "preload/stack/frame_tree.h"
#include "preload/stack/module_table.h"
#include "preload/stack/route_cache.h"
#include "preload/stack/trail.h"

namespace layertrace::stack {

/// A frame of ours that the program is running inside. The frames beyond it cannot change meanwhile, so a stack that
/// has been seen before is recognised without walking them. Set and restore it only under a Recording.
struct Anchor {
  std::uintptr_t sp = 0;  // of its caller; zero for none
  std::uintptr_t address = 0;
  std::uint64_t identity = 0;  // a hash of those two and the frames beyond
};

/// A thread's memory for walking its stack.
struct WalkMemory {
  /// For a thread that takes it over from one that has ended.
  void reset();

  ReadableStack readable;
  Anchor anchor;
  RouteCache* routes = nullptr;  // only a busy thread has them
  std::uint64_t walks = 0;
  std::uintptr_t own_stack_top = 0;  // zero until `routes` may be used
  std::uint64_t unloads = 0;         // at the time of the next two
  UnwindBookmark bookmark;
  Trail trail;
  std::array<std::uint32_t, Trail::kMaxDepth> copied;  // the locations of a copy, innermost first
};

/// Turns the current stack into an id. For a stack seen before that takes no lock, and at most two lookups for each
/// frame that the thread's last stack lacked.
class StackTable {
 public:
  explicit StackTable(record::Dictionary& dictionary) : dictionary_(dictionary), frames_(dictionary) {}

  /// `hook_frame` is the HOOK_FRAME of the hook whose caller begins the stack.
  schema::FrameId capture(const void* hook_frame, WalkMemory& memory);

  struct Sampled {
    schema::FrameId stack;
    bool is_in_shim;  // its innermost frame
  };

  /// The same for a copy of any thread's stack, which loads as a ReadableStack does. No module may be unloaded
  /// meanwhile.
  template <class Copy>
  Sampled capture_copy(Cursor cursor, Copy& copy, WalkMemory& memory);

  /// For a function of ours with this HOOK_FRAME, which is about to call the program.
  Anchor anchor_at(const void* frame, WalkMemory& memory);

  /// Defines every module that is loaded. Takes the loader's lock, so it is never called from a hook.
  void define_loaded_modules();

  /// Call when a module may have been unloaded, before another can take its addresses. Returns whether one was.
  bool forget_unloaded_modules();

 private:
  static std::uint64_t origin_of(const void* frame, const Anchor& anchor) {
    const std::uint64_t beyond = anchor.identity + unloads_.load(std::memory_order_relaxed);
    const Cursor caller = Cursor::caller_of(frame);
    return sys::mix(sys::mix(beyond, caller.sp), caller.address);
  }

  Site site_at(std::uintptr_t address, UnwindBookmark* bookmark) {
    const std::uint64_t known = sites_.find(address);
    return known != 0 ? std::bit_cast<Site>(known) : learn_site(address, bookmark);
  }

  schema::FrameId capture_by_walking(const void* hook_frame, WalkMemory& memory);
  void remember(const void* hook_frame, std::span<const Trail::Frame> frames, WalkMemory& memory);
  Site learn_site(std::uintptr_t address, UnwindBookmark* bookmark);

  // Beside the other words that every hook reads, rather than on a page of its own.
  static inline std::atomic<std::uint64_t> unloads_ = 0;

  record::Dictionary& dictionary_;
  std::atomic<int> route_caches_left_ = 32;
  sys::WordMap sites_{20};  // by address
  FrameTree frames_;
  ModuleTable modules_;
};

template <class Copy>
StackTable::Sampled StackTable::capture_copy(Cursor cursor, Copy& copy, WalkMemory& memory) {
  std::size_t depth = 0;
  bool is_in_shim = false;
  bool is_whole = false;
  for (std::size_t steps = 0; steps < Trail::kMaxDepth; ++steps) {
    const Site site = site_at(cursor.address, nullptr);
    if (site.location == Site::kUnknownCode) break;
    if (site.is_shown()) memory.copied[depth++] = site.location;
    is_in_shim = is_in_shim || (steps == 0 && site.location == Site::kOurOwn);
    is_whole = site.rule.kind == UnwindRule::kOutermost;
    if (!cursor.step(site.rule, copy)) break;
  }
  FrameTree::Descent descent(frames_, 0);
  if (!is_whole) descent.enter(Site::kUnknownCode);
  while (depth-- > 0) descent.enter(memory.copied[depth]);
  return {schema::FrameId{descent.frame()}, is_in_shim};
}

/// Whether a frame of this library, other than those of the current hook, holds the stack address. None if the stack
/// cannot be walked that far. It is slow, but touches nothing shared, so a signal handler may ask at any moment.
std::optional<bool> is_inside_own_frame(std::uintptr_t address);

}  // namespace layertrace::stack
