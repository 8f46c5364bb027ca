#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "preload/stack/readable_stack.h"
#include "preload/stack/unwind_rule.h"

namespace layertrace::stack {

/// What is known of an instruction.
struct Site {
  static constexpr std::uint32_t kUnknownCode = 0;
  static constexpr std::uint32_t kOurOwn = ~0U;

  bool is_shown() const { return location != kUnknownCode && location != kOurOwn; }

  std::uint32_t location;
  UnwindRule rule;
};
static_assert(sizeof(Site) == 8);

/// A thread's latest stack, and the words that the walk of it depended on. The next walk stops as soon as it meets a
/// frame of this one beyond which those words are unchanged.
class Trail {
 public:
  static constexpr std::size_t kMaxDepth = 1023;

  struct Frame {
    Cursor cursor;
    Site site;
    std::uint64_t name;        // for the caller of `walk` to fill
    std::uint32_t words_used;  // by the way from here outwards
    bool needs_fp;             // on that way, before any frame restores it
  };

  struct Word {
    std::uintptr_t address;
    std::uintptr_t value;
  };

  struct Walk {
    std::span<Frame> frames;  // outermost first
    std::size_t kept = 0;     // these are the last walk's, with their names
    bool is_cut = false;      // it stops short of the outermost frame; false if any are kept
    bool is_plain = true;     // its words alone decide it
  };

  /// `site_at` gives the Site of an address. The next walk starts afresh unless `keep` is called.
  template <class SiteAt>
  Walk walk(Cursor cursor, ReadableStack& stack, SiteAt site_at);

  /// Call once the frames have names. A signal handler may leave by longjmp at any moment before.
  void keep(const Walk& walk) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    size_ = walk.is_plain ? walk.frames.size() : 0;
  }

  void forget() { size_ = 0; }

  /// Those that lead from one frame of a plain walk to another.
  std::span<const Word> words_between(const Frame& inner, const Frame& outer) const {
    return std::span(words_).subspan(outer.words_used, inner.words_used - outer.words_used);
  }

 private:
  struct Step {
    Cursor cursor;
    Site site;
  };

  bool meets(const Cursor& cursor, const ReadableStack& stack, std::size_t& candidates) const;
  Walk add_steps(std::size_t count, Walk walk);
  static bool is_loaders_entry(const Cursor& cursor);

  std::size_t size_ = 0;
  std::array<Step, kMaxDepth> steps_;  // innermost first
  std::array<Frame, kMaxDepth> frames_;
  std::array<Word, 3 * kMaxDepth> words_;
};

/// Whether the last of the first `candidates` frames is the cursor's. Drops those that no later cursor can meet.
inline bool Trail::meets(const Cursor& cursor, const ReadableStack& stack, std::size_t& candidates) const {
  while (candidates > 0 && frames_[candidates - 1].cursor.sp < cursor.sp) --candidates;
  if (candidates == 0) return false;
  const Frame& frame = frames_[candidates - 1];
  if (frame.cursor.sp != cursor.sp || frame.cursor.address != cursor.address) return false;
  if ((frame.needs_fp && frame.cursor.fp != cursor.fp) || !stack.holds(frames_[0].cursor.sp - 1)) return false;
  // Outwards, and no further than the first change, so that it reads only what a walk would.
  for (std::size_t word = frame.words_used; word-- > 0;) {
    if (*reinterpret_cast<const std::uintptr_t*>(words_[word].address) == words_[word].value) [[likely]] {
      continue;
    }
    while (frames_[candidates - 1].words_used > word) --candidates;
    return false;
  }
  return true;
}

template <class SiteAt>
Trail::Walk Trail::walk(Cursor cursor, ReadableStack& stack, SiteAt site_at) {
  std::size_t candidates = size_;
  forget();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  stack.enter(cursor.sp);
  for (std::size_t count = 0; count < kMaxDepth;) {
    if (meets(cursor, stack, candidates) && count + candidates <= kMaxDepth)
      return add_steps(count, {.kept = candidates});
    const Site site = site_at(cursor.address);
    steps_[count++] = {cursor, site};
    if (cursor.step(site.rule, stack)) continue;
    const bool is_outermost =
        site.rule.kind == UnwindRule::kOutermost || (site.location != Site::kUnknownCode && is_loaders_entry(cursor));
    const bool has_no_rule = site.rule.kind == UnwindRule::kOutermost || site.rule.kind == UnwindRule::kUnknown;
    return add_steps(count, {.is_cut = !is_outermost, .is_plain = has_no_rule});
  }
  return add_steps(kMaxDepth, {.is_cut = true, .is_plain = false});
}

}  // namespace layertrace::stack
