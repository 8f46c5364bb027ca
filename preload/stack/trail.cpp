#include "preload/stack/trail.h"

namespace layertrace::stack {

[[gnu::visibility("default")]] extern const std::uintptr_t initial_stack asm("__libc_stack_end");

// It calls constructors, and has no unwind table to say that it is the outermost.
bool Trail::is_loaders_entry(const Cursor& cursor) { return initial_stack - cursor.sp <= 16; }

Trail::Walk Trail::add_steps(std::size_t count, Walk walk) {
  constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);
  std::size_t size = walk.kept;
  if (size == 0) {
    --count;
    frames_[size++] = {steps_[count].cursor, steps_[count].site};
  }
  std::uint32_t used = frames_[size - 1].words_used;
  for (; count-- > 0; ++size) {
    const Frame& caller = frames_[size - 1];
    const Cursor& cursor = steps_[count].cursor;
    const UnwindRule rule = steps_[count].site.rule;
    const auto add = [&](std::uintptr_t address, std::uintptr_t value) {
      if (address < cursor.sp || address + kWord > caller.cursor.sp) walk.is_plain = false;
      words_[used++] = {address, value};
    };
    if (rule.kind == UnwindRule::kSignal) {
      walk.is_plain = false;
    } else {
      cursor.for_each_word_to(caller.cursor, rule, caller.needs_fp, add);
    }
    const bool needs_fp = rule.kind != UnwindRule::kFromSp || (caller.needs_fp && rule.keeps_fp());
    frames_[size] = {cursor, steps_[count].site, 0, used, needs_fp};
  }
  walk.frames = std::span(frames_).first(size);
  return walk;
}

}  // namespace layertrace::stack
